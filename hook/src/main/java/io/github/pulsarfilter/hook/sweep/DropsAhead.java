package io.github.pulsarfilter.hook.sweep;

import io.github.pulsarfilter.hook.broker.Acknowledger;
import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.ConsumerRules.Outcome;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Acknowledges one subscription's final drops ahead of its dispatcher, which then never reads them.
 */
public final class DropsAhead {
  /** With a smaller share of drops, skipping them breaks the dispatcher's reads into tiny ones. */
  static final double SHARE_WORTH_SKIPPING = 0.9;

  private final Subscription subscription;
  private final Acknowledger acknowledger;
  private final SubscriptionMetrics metrics;
  private final Clock clock;
  private Position droppedBefore = Position.START;

  public DropsAhead(
      Subscription subscription,
      Acknowledger acknowledger,
      SubscriptionMetrics metrics,
      Clock clock) {
    this.subscription = subscription;
    this.acknowledger = acknowledger;
    this.metrics = metrics;
    this.clock = clock;
  }

  /** An entry can be swept while the dispatcher's read of it is under way. */
  public boolean hasDropped(Position position) {
    return position.isBefore(droppedBefore) && subscription.cursor().isAcknowledged(position);
  }

  /** Returns the entries that are left for the dispatcher, or null if the stretch must be swept. */
  List<Position> drop(Run run, Stretch stretch) {
    return stretch.plan() != null ? drop(run, stretch.plan()) : drop(run, stretch.window());
  }

  private boolean hasRoomForHoles(int more) {
    Cursor cursor = subscription.cursor();
    return more <= cursor.maxHoles() / 2 - cursor.holes();
  }

  private List<Position> drop(Run run, Plan plan) {
    List<Rejection> drops =
        plan.misses().from(run.unsettled.max(subscription.cursor().readPosition()));
    run.readsEverything |= !hasRoomForHoles(drops.size());
    if (run.readsEverything || plan.record().isClosed()) {
      return null;
    }
    droppedBefore = plan.end();
    plan.misses().count(acknowledger.acknowledge(run.rules.snapshot, drops), metrics.counts(false));
    return plan.kept().stream().filter(each -> !each.isBefore(run.unsettled)).toList();
  }

  /** It drops only where that pays. */
  private List<Position> drop(Run run, Window window) {
    List<Position> kept = new ArrayList<>();
    List<Rejection> drops = new ArrayList<>();
    Answer[] answers = window.answers.join();
    ConsumerRules finalDrops = run.rules.finalDrops();
    Position readPosition = subscription.cursor().readPosition();
    long now = clock.millis();
    int from = window.indexOf(run.unsettled.max(window.first));
    int droppable = 0;
    for (int i = from; i < window.count; i++) {
      Position position = window.first.plus(i);
      boolean drop =
          finalDrops != null
              && !window.chunks.get(i)
              && finalDrops.outcome(answers[i], now, null) == Outcome.NOTHING;
      droppable += drop ? 1 : 0;
      if (drop && !position.isBefore(readPosition)) {
        Rejection.append(drops, new Rejection(position, 1, answers[i].size));
      } else {
        kept.add(position);
      }
    }
    run.readsEverything =
        droppable < SHARE_WORTH_SKIPPING * (window.count - from) || !hasRoomForHoles(drops.size());
    if (run.readsEverything) {
      return IntStream.range(from, window.count).mapToObj(window::positionAt).toList();
    }
    droppedBefore = window.end();
    Counts counts = metrics.counts(false);
    for (Rejection dropped : acknowledger.acknowledge(run.rules.snapshot, drops)) {
      Metrics.SWEEP_DROPPED.inc(dropped.entries());
      int first = window.indexOf(dropped.first());
      for (int i = first; i < first + dropped.entries(); i++) {
        finalDrops.count(answers[i], now, null, window.lengths[i], counts);
      }
    }
    return kept;
  }
}
