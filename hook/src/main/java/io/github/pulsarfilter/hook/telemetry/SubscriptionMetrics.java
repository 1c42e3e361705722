package io.github.pulsarfilter.hook.telemetry;

import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector.Row;
import java.util.function.LongSupplier;

/** One subscription's row of a {@link SubscriptionCollector}. */
public final class SubscriptionMetrics {
  private final SubscriptionCollector collector;
  private final Subscription subscription;
  private volatile Row row;
  private Row heldIn; // guarded by the subscription's lock

  /** Counts the matching backlog, or is null if none is kept. */
  public volatile LongSupplier matchingBacklog;

  /** The cursor's holes as a part of those that Pulsar persists, while entries are parked; or 0. */
  public volatile double holesRatio;

  public SubscriptionMetrics(SubscriptionCollector collector, Subscription subscription) {
    this.collector = collector;
    this.subscription = subscription;
    open();
  }

  private void open() {
    row = collector.open(subscription.topic().name(), subscription.name());
    row.members.add(this);
  }

  /** Returns -1 if it has none. A topic that has left may not have been seen to go yet. */
  long countMatchingBacklog() {
    LongSupplier count = matchingBacklog;
    return count != null && subscription.exists() ? count.getAsLong() : -1;
  }

  public Counts counts(boolean dryRun) {
    return dryRun ? row.dryRun : row.real;
  }

  public void showHeld(boolean held) {
    Row now = held ? row : null;
    if (now != heldIn) {
      if (heldIn != null) {
        heldIn.held.decrementAndGet();
      }
      if (now != null) {
        now.held.incrementAndGet();
      }
      heldIn = now;
    }
  }

  /** Leaves the shared labels, if there is now room. */
  public void takeFreeLabels() {
    if (row == collector.overflow && collector.hasRoom()) {
      close();
      open();
    }
  }

  public void close() {
    row.members.remove(this);
    collector.close(row);
  }
}
