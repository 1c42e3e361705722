package io.github.pulsarfilter.hook.sweep;

import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.Position;

/**
 * What a follower settles in one step.
 *
 * @param window every entry, or with a plan those that it keeps; null if that keeps none
 * @param plan null if it has been swept
 */
record Stretch(Window window, Plan plan) {
  Position end() {
    return plan != null ? plan.end() : window.end();
  }

  boolean isAnswered() {
    return window == null || window.answers.isDone();
  }

  boolean serves(Position position, SubscriptionRules rules) {
    return !position.isBefore(plan != null ? plan.first() : window.first)
        && position.isBefore(end())
        && (plan == null || !plan.record().isClosed())
        && (window == null
            || (window.covers(rules.lastRule()) && !window.answers.isCompletedExceptionally()));
  }
}
