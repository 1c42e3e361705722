package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;
import org.apache.pulsar.broker.service.AbstractBaseDispatcher;
import org.apache.pulsar.broker.service.Dispatcher;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherMultipleConsumers;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherSingleActiveConsumer;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;

/** A persistent subscription's dispatcher: its monitor, its counters and the size of its reads. */
public final class Dispatchers {
  private record Counters(Field processed, Field rejected, Field rescheduled) {}

  private record ReadSizes(Field single, Field multiple) {}

  // Subscription.getDispatcher() takes a lock that deadlocks inside a filter.
  private static final Field DISPATCHER =
      Probe.orNull(
          "holding and sweeping",
          () -> Probe.field(PersistentSubscription.class, "dispatcher", Dispatcher.class));

  private static final Counters COUNTERS =
      Probe.orNull(
          "counting swept entries in the broker's statistics",
          () ->
              new Counters(
                  counter("filterProcessedMsgs"),
                  counter("filterRejectedMsgs"),
                  counter("filterRescheduledMsgs")));

  private static final ReadSizes READ_SIZES =
      Probe.orNull(
          "pacing the dispatcher",
          () ->
              new ReadSizes(
                  Probe.field(
                      PersistentDispatcherSingleActiveConsumer.class, "readBatchSize", int.class),
                  Probe.field(
                      PersistentDispatcherMultipleConsumers.class, "readBatchSize", int.class)));

  private record SharedReads(Method cancel, Field pending, Field sending) {}

  private static final SharedReads SHARED_READS =
      Probe.orNull(
          "stopping a Shared dispatcher",
          () -> {
            Class<?> shared = PersistentDispatcherMultipleConsumers.class;
            return new SharedReads(
                Probe.open(shared.getDeclaredMethod("cancelPendingRead")),
                Probe.field(shared, "havePendingRead", boolean.class),
                Probe.field(shared, "sendInProgress", boolean.class));
          });

  private record OwnThreads(Field single, Field multiple) {}

  private static final OwnThreads OWN_THREADS =
      Probe.orNull(
          "working on a dispatcher's own thread",
          () ->
              new OwnThreads(
                  Probe.either(
                      () -> singleExecutor("executor"), () -> singleExecutor("topicExecutor")),
                  Probe.field(
                      PersistentDispatcherMultipleConsumers.class,
                      "dispatchMessagesThread",
                      Executor.class)));

  private Dispatchers() {}

  private static Field singleExecutor(String name) throws NoSuchFieldException {
    return Probe.field(PersistentDispatcherSingleActiveConsumer.class, name, Executor.class);
  }

  private static Field counter(String name) throws NoSuchFieldException {
    return Probe.field(AbstractBaseDispatcher.class, name, LongAdder.class);
  }

  /** Returns null if the subscription has none, or if it cannot be reached. */
  static Dispatcher of(Subscription subscription) {
    return DISPATCHER != null && subscription instanceof PersistentSubscription
        ? (Dispatcher) Probe.read(DISPATCHER, subscription)
        : null;
  }

  /** Tells a real dispatch from a backlog analysis, which must have no side effects. */
  public static boolean isDispatching(Subscription subscription) {
    Dispatcher dispatcher = of(subscription);
    return dispatcher != null && Thread.holdsLock(dispatcher);
  }

  /** Runs an action at a moment when no read is being filtered. */
  public static void betweenReads(Subscription subscription, Runnable action) {
    Object dispatcher = of(subscription);
    synchronized (dispatcher != null ? dispatcher : new Object()) {
      action.run();
    }
  }

  /**
   * Returns the dispatcher's own thread, or the fallback. A task there follows the reads that have
   * ended, and waits for no monitor that another tenant's dispatcher holds.
   */
  public static Executor threadOf(Subscription subscription, Executor fallback) {
    Dispatcher dispatcher = OWN_THREADS != null ? of(subscription) : null;
    if (dispatcher instanceof PersistentDispatcherMultipleConsumers) {
      return (Executor) Probe.read(OWN_THREADS.multiple, dispatcher);
    }
    return dispatcher instanceof PersistentDispatcherSingleActiveConsumer
        ? (Executor) Probe.read(OWN_THREADS.single, dispatcher)
        : fallback;
  }

  /**
   * Whether permits may be taken now, from under the dispatcher's monitor. A Shared dispatcher that
   * finds none forgets a read that holds chunks, so a read that is waiting is cancelled, and one
   * that is under way must finish first.
   *
   * @param filtering the caller is itself the send in progress, or knows that it is of a replay
   */
  public static boolean stopReading(Subscription subscription, boolean filtering) {
    Dispatcher dispatcher = of(subscription);
    if (dispatcher == null
        || dispatcher.getClass() != PersistentDispatcherMultipleConsumers.class) {
      return true;
    }
    if (SHARED_READS == null) {
      return filtering;
    }
    Probe.call(SHARED_READS.cancel, dispatcher);
    return !(boolean) Probe.read(SHARED_READS.pending, dispatcher)
        && (filtering || !(boolean) Probe.read(SHARED_READS.sending, dispatcher));
  }

  /** Has the dispatcher read, if it has permits. */
  public static void wake(Subscription subscription) {
    Dispatcher dispatcher = of(subscription);
    if (dispatcher != null) {
      subscription.getConsumers().forEach(consumer -> dispatcher.consumerFlow(consumer, 0));
    }
  }

  /** Corrects the broker's filter counters for what it does not see, or misreads. */
  static void count(Dispatcher dispatcher, boolean rejected, long messages) {
    if (COUNTERS != null && dispatcher instanceof AbstractBaseDispatcher) {
      Field outcome = rejected ? COUNTERS.rejected : COUNTERS.rescheduled;
      ((LongAdder) Probe.read(COUNTERS.processed, dispatcher)).add(messages);
      ((LongAdder) Probe.read(outcome, dispatcher)).add(messages);
    }
  }

  /**
   * Limits the dispatcher's next read; it doubles the limit back by itself. Returns false for a
   * dispatcher that cannot be paced, such as Key_Shared's, which reorders each read.
   */
  public static boolean limitNextRead(Subscription subscription, int entries) {
    Dispatcher dispatcher = of(subscription);
    if (READ_SIZES == null || dispatcher == null) {
      return false;
    }
    Field size;
    if (dispatcher.getClass() == PersistentDispatcherSingleActiveConsumer.class) {
      size = READ_SIZES.single;
    } else if (dispatcher.getClass() == PersistentDispatcherMultipleConsumers.class) {
      size = READ_SIZES.multiple;
    } else {
      return false;
    }
    int most =
        subscription
            .getTopic()
            .getBrokerService()
            .getPulsar()
            .getConfiguration()
            .getDispatcherMaxReadBatchSize();
    Probe.write(size, dispatcher, Math.max(1, Math.min(entries, most)));
    return true;
  }
}
