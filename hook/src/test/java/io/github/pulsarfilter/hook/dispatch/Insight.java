package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Position;
import java.util.function.LongSupplier;

/** Lets the simulation see what the plugin has taken over from the broker. */
public final class Insight {
  private Insight() {}

  public static boolean keeps(Filters filters, Subscription subscription, Position position) {
    SubscriptionFilter filter = filters.filters.get(subscription);
    if (filter == null) {
      return false;
    }
    Position replayed = filter.state.follower.replaysFrom();
    return filter.state.parked.contains(position)
        || filter.state.chunks.contains(position)
        || (replayed != null && !position.isBefore(replayed));
  }

  /** Returns -1 if it is not counted yet. */
  public static long matchingBacklog(Filters filters, Subscription subscription) {
    LongSupplier count = filters.metricsOf(subscription).matchingBacklog;
    return count != null ? count.getAsLong() : -1;
  }
}
