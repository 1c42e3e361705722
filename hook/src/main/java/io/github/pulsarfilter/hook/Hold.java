package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Dispatchers;
import io.github.pulsarfilter.hook.internals.Permits;
import io.github.pulsarfilter.hook.internals.PutBack;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/** Pauses a subscription. Nothing is lost, reordered or counted as redelivered. */
final class Hold {
  private static final AtomicInteger IN_FORCE = new AtomicInteger();

  private record Latch(Undecided cause, Audience audience) {}

  private final Subscription subscription;
  private final Upkeep upkeep;
  private final Permits permits;
  // Changed only under the dispatcher's monitor, so it holds for the rest of a read.
  private volatile Latch latch;
  private volatile boolean stopped;

  Hold(Subscription subscription, Upkeep upkeep) {
    this.upkeep = upkeep;
    this.subscription = subscription;
    this.permits = new Permits(subscription);
  }

  /** A held subscription must stay so, and keep its order, even if its selector is taken away. */
  static boolean isAnyInForce() {
    return IN_FORCE.get() > 0;
  }

  /** Returns why the subscription is held, or null if it is not. */
  Undecided cause() {
    Latch current = latch;
    return current != null ? current.cause : null;
  }

  /**
   * Puts the entry back and stops the dispatcher. Returns null if this broker does not allow it.
   */
  FilterResult keep(Offered offered, Undecided cause, Audience audience) {
    FilterResult result =
        PutBack.entry(
            subscription, offered.consumer(), offered.entry(), offered.frame().messages());
    if (result != null) {
      if (latch == null) {
        IN_FORCE.incrementAndGet();
        latch = new Latch(cause, audience);
        cause.whenAnswered(() -> upkeep.after(0, this::tick));
      }
      stopped = !PutBack.isAmongChunks(offered.entry()) && borrowPermits(true);
    }
    return result;
  }

  /** Lets the dispatcher try again if anything has changed. Runs on the upkeep thread. */
  void tick() {
    Latch current = latch;
    if (current != null && (!current.audience.isCurrent() || current.cause.isWorthRetrying())) {
      release();
    } else if (current != null && !stopped) {
      Dispatchers.betweenReads(subscription, () -> stopped = borrowPermits(false));
    }
  }

  private boolean borrowPermits(boolean filtering) {
    boolean safe = Dispatchers.stopReading(subscription, filtering);
    if (safe) {
      permits.borrow();
    }
    return safe;
  }

  /** Ends a hold that is in force. Runs on the same thread as {@link #tick}. */
  void release() {
    Dispatchers.betweenReads(
        subscription,
        () -> {
          latch = null;
          IN_FORCE.decrementAndGet();
          permits.giveBack();
          Dispatchers.wake(subscription);
        });
  }
}
