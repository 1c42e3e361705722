package io.github.pulsarfilter.hook.internals;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.IdentityHashMap;
import java.util.Map;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Dispatcher;
import org.apache.pulsar.broker.service.Subscription;

/** Permits borrowed from a subscription's consumers. A dispatcher with none reads nothing. */
public final class Permits {
  private static final VarHandle PERMITS =
      Probe.orNull(
          "holding and pacing",
          () ->
              MethodHandles.privateLookupIn(Consumer.class, MethodHandles.lookup())
                  .findVarHandle(Consumer.class, "messagePermits", int.class));

  private final Subscription subscription;
  private final Map<Consumer, Integer> borrowed = new IdentityHashMap<>();

  public Permits(Subscription subscription) {
    this.subscription = subscription;
  }

  public static boolean isSupported() {
    return PERMITS != null;
  }

  /**
   * Takes every permit. The caller must hold the dispatcher's monitor, or the dispatcher loses its
   * place.
   */
  public synchronized void borrow() {
    for (Consumer consumer : subscription.getConsumers()) {
      int permits = consumer.getAvailablePermits();
      if (permits > 0) {
        move(consumer, -permits);
        borrowed.merge(consumer, permits, Integer::sum);
      }
    }
  }

  /** Gives back what was borrowed, which wakes the dispatcher. */
  public synchronized void giveBack() {
    borrowed.forEach(this::move);
    borrowed.clear();
  }

  /** Counts the permits that the consumers would have if none were borrowed. */
  public synchronized long total() {
    long total = 0;
    for (Consumer consumer : subscription.getConsumers()) {
      total += Math.max(0, consumer.getAvailablePermits() + borrowed.getOrDefault(consumer, 0));
    }
    return total;
  }

  private void move(Consumer consumer, int permits) {
    addSilently(consumer, permits);
    tellDispatcher(subscription, consumer, permits);
  }

  static void addSilently(Consumer consumer, int permits) {
    PERMITS.getAndAdd(consumer, permits);
  }

  /** Wakes the dispatcher. A Shared one keeps its own sum, and ignores a consumer that has left. */
  static void tellDispatcher(Subscription subscription, Consumer consumer, int permits) {
    Dispatcher dispatcher = Dispatchers.of(subscription);
    if (dispatcher != null) {
      dispatcher.consumerFlow(consumer, permits);
    }
  }
}
