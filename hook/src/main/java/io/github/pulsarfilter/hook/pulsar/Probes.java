package io.github.pulsarfilter.hook.pulsar;

import java.util.Objects;
import java.util.stream.Stream;
import org.apache.bookkeeper.mledger.impl.ManagedLedgerImpl;
import org.slf4j.LoggerFactory;

/**
 * Finds out once whether the broker is built as each feature expects. A class looks up its {@link
 * Member}s as it is initialized, and is used only if that worked. So on a broker that differs, a
 * feature switches off alone and plain filtering goes on.
 */
final class Probes {
  // Subscription.getDispatcher() takes a lock that deadlocks inside a filter.
  static final boolean DISPATCHER =
      passes("holding and sweeping", PulsarSubscription.Internals.class);
  static final boolean ACKS = passes("reading what has been acknowledged", PulsarCursor.Acks.class);
  static final boolean PERMITS = passes("holding and pacing", PulsarConsumer.Internals.class);
  static final boolean PENDING_ACKS =
      passes("reading what a consumer has been sent", PendingAcks.class);
  static final boolean HOLD =
      passes(
              "holding",
              PulsarCursor.Acks.class,
              PulsarEntry.Wrappers.class,
              PulsarEntry.Blanking.class,
              PulsarDispatcher.Replays.class)
          && PERMITS;
  static final boolean STEERING =
      passes("steering", PulsarDispatcher.Replays.class, PulsarSharedQueue.class) && HOLD;
  static final boolean SWEEP =
      passes(
          "sweeping",
          PulsarCursor.Acks.class,
          PulsarCursor.LedgerSizes.class,
          ReadsInFlight.class,
          PulsarLedgers.class);

  static final boolean RANGES = passes("acknowledging in ranges", DeletedRanges.class);
  static final boolean BACKLOG =
      passes("judging backlogs", PulsarTopics.class) && SWEEP && RANGES && DISPATCHER;
  static final boolean WRAPPERS = passes("unwrapping entries", PulsarEntry.Wrappers.class);
  static final boolean ENTRY_CACHE =
      passes("using the broker's cache of entries", EntryCaches.class);
  static final boolean COUNTERS =
      passes("correcting the broker's statistics", PulsarDispatcher.Counters.class);
  static final boolean READ_SIZES =
      passes("pacing the dispatcher", PulsarDispatcher.ReadSizes.class) && PERMITS;
  static final boolean SHARED_READS =
      passes("stopping a Shared dispatcher", PulsarDispatcher.SharedReads.class);
  static final boolean THREADS =
      passes("working on a dispatcher's own thread", PulsarScheduler.DispatcherThreads.class);
  static final boolean HOLE_PAUSE =
      passes("ending the pause at the limit of holes", HolePause.class);
  static final boolean TRANSACTIONS =
      passes("recognising aborted messages", PulsarTopic.Transactions.class);
  static final boolean PROPERTIES =
      passes(
          "storing a topic's properties", () -> Member.method(ManagedLedgerImpl.class, "getState"));
  static final boolean EXACT =
      passes(
              "making batches exact",
              PulsarCursor.Acks.class,
              PulsarCursor.LedgerSizes.class,
              PulsarSubscription.Sends.class,
              PendingAcks.class,
              PulsarAckSets.class,
              UnackedCounts.class,
              PulsarEntry.Wrappers.class,
              Substitute.class,
              Sender.class,
              FlowAccounts.class,
              Connections.Internals.class)
          && DISPATCHER
          && PROPERTIES;
  static final boolean DECLARATIONS =
      passes("applying declarations", PulsarLedgers.class, PulsarDeclarations.class) && EXACT;
  static final boolean FINDING = passes("repacking batches", Connections.Finding.class);
  // Its lack is no surprise.
  static final boolean ENABLING_ACK_SETS = EXACT && isFound(PulsarAckSets.Enabling.class);

  private Probes() {}

  static boolean passes(String feature, Class<?>... reaches) {
    return passes(feature, () -> Stream.of(reaches).map(Class::getName).forEach(Member::type));
  }

  private static boolean isFound(Class<?> reach) {
    try {
      Member.type(reach.getName());
      return true;
    } catch (LinkageError e) {
      return false;
    }
  }

  static boolean passes(String feature, Runnable lookups) {
    try {
      lookups.run();
      return true;
    } catch (LinkageError | RuntimeException e) {
      LoggerFactory.getLogger(Probes.class)
          .warn(
              "filterd: {} is off, because this broker differs: {}",
              feature,
              String.valueOf(Objects.requireNonNullElse(e.getCause(), e)));
      return false;
    }
  }
}
