package io.github.pulsarfilter.hook.telemetry;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector.Row;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** One subscription's row of a {@link SubscriptionCollector}. */
public final class SubscriptionMetrics {
  private final SubscriptionCollector collector;
  private final Subscription subscription;
  private final Counts real = new Counts();
  private final Counts dryRun = new Counts();
  public final Health health;
  private volatile Row row;
  private Row heldIn; // guarded by the subscription's lock

  /** Counts the matching backlog, or is null if none is kept. */
  public volatile LongSupplier matchingBacklog;

  /** The cursor's holes as a part of those that Pulsar persists, while entries are parked; or 0. */
  public volatile double holesRatio;

  /** Gives null while it is not filtered. */
  public volatile Supplier<Health.Report> report = () -> null;

  public SubscriptionMetrics(
      SubscriptionCollector collector, Subscription subscription, Clock clock) {
    this.health = new Health(clock, List.of(real, dryRun));
    this.collector = collector;
    this.subscription = subscription;
    open();
  }

  private void open() {
    row = collector.open(subscription.topic().name(), subscription.name());
    row.members.add(this);
    real.total = row.real;
    dryRun.total = row.dryRun;
  }

  /** Returns -1 if it has none. A topic that has left may not have been seen to go yet. */
  public long countMatchingBacklog() {
    LongSupplier count = matchingBacklog;
    return count != null && subscription.exists() ? count.getAsLong() : -1;
  }

  public Counts counts(boolean ofDryRun) {
    return ofDryRun ? dryRun : real;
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
