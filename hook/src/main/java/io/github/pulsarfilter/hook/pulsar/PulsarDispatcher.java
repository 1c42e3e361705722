package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Dispatcher;
import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.broker.SharedQueue;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.model.Verdict;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.pulsar.broker.service.AbstractBaseDispatcher;
import org.apache.pulsar.broker.service.AbstractTopic;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.persistent.DispatchRateLimiter;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherMultipleConsumers;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherSingleActiveConsumer;
import org.apache.pulsar.broker.service.persistent.PersistentStickyKeyDispatcherMultipleConsumers;

/**
 * A view of a subscription's dispatcher, which is null if it has none or that cannot be reached.
 */
record PulsarDispatcher(
    PulsarSubscription subscription, org.apache.pulsar.broker.service.Dispatcher inner)
    implements Dispatcher {
  private static final Class<?> SHARED = PersistentDispatcherMultipleConsumers.class;
  private static final Class<?> SINGLE = PersistentDispatcherSingleActiveConsumer.class;

  static final class Replays {
    static final Member ADD = Member.method(SHARED, "addMessageToReplay", long.class, long.class);
    static final Member ADD_WITH_HASH =
        Member.method(SHARED, "addMessageToReplay", long.class, long.class, long.class);
    static final Member HASH =
        Member.method(SHARED, "getStickyKeyHash", org.apache.bookkeeper.mledger.Entry.class);

    static {
      Member.onlyMethod(ManagedCursor.class, "seek", 2);
    }
  }

  static final class Counters {
    static final Member PROCESSED = counter("filterProcessedMsgs");
    static final Member REJECTED = counter("filterRejectedMsgs");
    static final Member RESCHEDULED = counter("filterRescheduledMsgs");

    private static Member counter(String name) {
      return Member.field(AbstractBaseDispatcher.class, name, LongAdder.class);
    }
  }

  static final class ReadSizes {
    static final Member OF_SINGLE = Member.field(SINGLE, "readBatchSize", int.class);
    static final Member OF_SHARED = Member.field(SHARED, "readBatchSize", int.class);
  }

  static final class SharedReads {
    static final Member CANCEL = Member.method(SHARED, "cancelPendingRead");
    static final Member PENDING = Member.field(SHARED, "havePendingRead", boolean.class);
    static final Member SENDING = Member.field(SHARED, "sendInProgress", boolean.class);
  }

  /**
   * Pulsar 3's Key_Shared dispatcher takes a read of which it sends nothing for a sign of full
   * consumers. It then leaves its replays and reads on, and at the topic's end it waits for good. A
   * read that the filter holds or rejects looks the same. Null on later releases.
   */
  private static final Member STUCK =
      Member.orNull(
          () ->
              Member.field(
                  PersistentStickyKeyDispatcherMultipleConsumers.class,
                  "isDispatcherStuckOnReplays",
                  boolean.class));

  private boolean isExactly(Class<?> type) {
    return inner != null && inner.getClass() == type;
  }

  @Override
  public boolean isDispatching() {
    return inner != null && Thread.holdsLock(inner);
  }

  @Override
  public boolean canPutBack() {
    return Probes.HOLD && (SHARED.isInstance(inner) || SINGLE.isInstance(inner));
  }

  @Override
  public void putBack(Entry entry) {
    Position position = entry.position();
    if (inner instanceof PersistentDispatcherSingleActiveConsumer single) {
      if (position.isBefore(subscription.cursor().readPosition())) {
        subscription
            .cursor()
            .inner()
            .seek(Positions.of(position), single.getActiveConsumer().readCompacted());
      }
    } else {
      Number hash = Replays.HASH.call(inner, ((PulsarEntry) entry).inner());
      Replays.ADD_WITH_HASH.call(inner, position.ledger(), position.entry(), hash.longValue());
    }
  }

  @Override
  public boolean canReplay() {
    return Probes.HOLD && SHARED.isInstance(inner);
  }

  @Override
  public void replay(Position position) {
    Replays.ADD.call(inner, position.ledger(), position.entry());
  }

  @Override
  public boolean isWithAConsumer(Position position) {
    // In two passes, since one consumer may acknowledge another's entry.
    return (Probes.PENDING_ACKS && anyConsumer(each -> PendingAcks.contains(each, position)))
        || (Probes.EXACT && anyConsumer(each -> Connection.isAcknowledging(each, position)));
  }

  private boolean anyConsumer(Predicate<Consumer> test) {
    return inner.getConsumers().stream().anyMatch(test);
  }

  @Override
  public SharedQueue queue() {
    return Probes.STEERING && isExactly(SHARED)
        ? new PulsarSharedQueue((PersistentDispatcherMultipleConsumers) inner)
        : null;
  }

  @Override
  public boolean stopReading(boolean filtering) {
    if (!isExactly(SHARED) || !Probes.SHARED_READS) {
      return filtering || !isExactly(SHARED);
    }
    SharedReads.CANCEL.call(inner);
    return !SharedReads.PENDING.<Boolean>get(inner)
        && (filtering || !SharedReads.SENDING.<Boolean>get(inner));
  }

  @Override
  public boolean limitNextRead(int entries) {
    if (!Probes.READ_SIZES || !(isExactly(SINGLE) || isExactly(SHARED))) {
      return false;
    }
    int most = subscription.conf().getDispatcherMaxReadBatchSize();
    (isExactly(SINGLE) ? ReadSizes.OF_SINGLE : ReadSizes.OF_SHARED)
        .set(inner, Math.max(1, Math.min(entries, most)));
    return true;
  }

  @Override
  public void wake() {
    if (inner instanceof PersistentDispatcherMultipleConsumers shared) {
      shared.readMoreEntriesAsync();
    } else if (inner != null) {
      inner.getConsumers().forEach(consumer -> inner.consumerFlow(consumer, 0));
    }
  }

  @Override
  public void count(Verdict verdict, long messages) {
    if (Probes.COUNTERS && inner instanceof AbstractBaseDispatcher) {
      Counters.PROCESSED.<LongAdder>get(inner).add(messages);
      (verdict == Verdict.REJECT ? Counters.REJECTED : Counters.RESCHEDULED)
          .<LongAdder>get(inner)
          .add(messages);
    }
  }

  @Override
  public boolean throttlesDrops() {
    var topic = subscription.inner().getTopic();
    return subscription.conf().isDispatchThrottlingForFilteredEntriesEnabled()
        && topic instanceof AbstractTopic policies
        && (DispatchRateLimiter.isDispatchRateEnabled(
                policies.getSubscriptionDispatchRate(subscription.name()))
            || Stream.of(topic.getDispatchRateLimiter(), topic.getBrokerDispatchRateLimiter())
                .flatMap(Optional::stream)
                .anyMatch(DispatchRateLimiter::isDispatchRateLimitingEnabled));
  }

  /** Only Pulsar 3 and the classic dispatcher keep such a list. */
  @Override
  public boolean keepsNewcomersWaiting() {
    Member list =
        subscription.type() == SubType.KEY_SHARED && inner != null
            ? Member.orNull(() -> Member.method(inner.getClass(), "getRecentlyJoinedConsumers"))
            : null;
    return list != null && list.call(inner) instanceof Map<?, ?> waiting && !waiting.isEmpty();
  }

  /**
   * Pulsar 4.0 passes over its replays once, to look ahead. It counts on a later wake, and with a
   * filter none may come:
   *
   * <ol>
   *   <li>A read at the topic's end finds its consumer full, and becomes replays.
   *   <li>A pause borrows the permits before the dispatcher looks ahead, and takes in all flows.
   *   <li>The pause ends with one wake, which is spent on a read that waits for a new entry.
   * </ol>
   */
  @Override
  public boolean mayNeglectReplays() {
    return subscription.type() == SubType.KEY_SHARED
        && inner instanceof PersistentDispatcherMultipleConsumers shared
        && shared.getNumberOfMessagesInReplay() > 0;
  }

  @Override
  public void resumeReplays() {
    if (STUCK != null && STUCK.isOf(inner)) {
      STUCK.set(inner, false);
    }
    wake();
  }

  @Override
  public void readToLastHole() {
    if (Probes.HOLE_PAUSE && HolePause.lift(inner, subscription.cursor())) {
      wake();
    }
  }
}
