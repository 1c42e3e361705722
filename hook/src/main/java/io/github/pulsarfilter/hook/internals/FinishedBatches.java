package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.ObjIntConsumer;
import java.util.function.ToLongFunction;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.TransportCnx;

/**
 * Closes the broker's books on batches that were acknowledged member by member. It drops its record
 * of a sent entry, and unblocks the consumer, only when the entry is acknowledged whole; and most
 * clients never do that for a batch that came with members missing.
 */
public final class FinishedBatches {
  /** A consumer with more unfinished entries than this is looked at less often. */
  private static final int ENTRIES_PER_TICK = 1000;

  /** A transaction's commit finishes entries with no new acknowledgement. */
  private static final int QUIET_TICKS = 20;

  /** What differs between releases. The first gives a number that moves with acknowledgements. */
  private record Handles(
      ToLongFunction<Consumer> acknowledgements,
      ObjIntConsumer<Consumer> addUnacknowledged,
      java.util.function.Consumer<Consumer> unblock) {}

  private static final Handles HANDLES =
      Probe.orNull("clearing up after partly acknowledged batches", FinishedBatches::probe);

  private static final class Watch {
    long acknowledgements = -1;
    int ticks;
    int unfinished;
  }

  private final Subscription subscription;
  private final Accounts<Watch> watches;

  public FinishedBatches(Subscription subscription) {
    this.subscription = subscription;
    this.watches = new Accounts<>(subscription, Watch::new);
  }

  private static Handles probe() throws ReflectiveOperationException {
    Cursors.require();
    TransportCnx.class.getMethod("execute", Runnable.class);
    return new Handles(
        Probe.either(FinishedBatches::ackCounter, FinishedBatches::ackClock),
        Probe.either(FinishedBatches::adderBefore5, FinishedBatches::adderSince5),
        Probe.either(FinishedBatches::brokersUnblock, FinishedBatches::ownUnblock));
  }

  private static ToLongFunction<Consumer> ackCounter() throws NoSuchMethodException {
    Method counter = Consumer.class.getMethod("getMessageAckCounter");
    return consumer -> (long) Probe.call(counter, consumer);
  }

  private static ToLongFunction<Consumer> ackClock() throws NoSuchFieldException {
    Field time = Probe.field(Consumer.class, "lastAckedTimestamp", long.class);
    return consumer -> (long) Probe.read(time, consumer);
  }

  private static ObjIntConsumer<Consumer> adderBefore5() throws NoSuchMethodException {
    Method add =
        Probe.open(
            Consumer.class.getDeclaredMethod("addAndGetUnAckedMsgs", Consumer.class, int.class));
    return (consumer, messages) -> Probe.call(add, consumer, consumer, messages);
  }

  private static ObjIntConsumer<Consumer> adderSince5() throws NoSuchMethodException {
    Method add =
        Probe.open(Consumer.class.getDeclaredMethod("addAndGetUnackedMessages", int.class));
    return (consumer, messages) -> Probe.call(add, consumer, messages);
  }

  private static java.util.function.Consumer<Consumer> brokersUnblock()
      throws NoSuchMethodException {
    Method update = Consumer.class.getMethod("updateBlockedConsumerOnUnackedMsgs", Consumer.class);
    return consumer -> Probe.call(update, consumer, consumer);
  }

  /** Pulsar 3.0 unblocks at half of the limit too, but only as it removes a record itself. */
  private static java.util.function.Consumer<Consumer> ownUnblock()
      throws ReflectiveOperationException {
    Field blocked = Probe.field(Consumer.class, "blockedConsumerOnUnackedMsgs", boolean.class);
    Method flow =
        Probe.open(Consumer.class.getDeclaredMethod("flowConsumerBlockedPermits", Consumer.class));
    return consumer -> {
      int limit = consumer.getMaxUnackedMessages();
      if (limit <= 0 || consumer.getUnackedMessages() <= limit / 2) {
        Probe.write(blocked, consumer, false);
        Probe.call(flow, consumer, consumer);
      }
    };
  }

  public static boolean isSupported() {
    return HANDLES != null && PendingAcks.isSupported();
  }

  /** Notes a consumer that is being sent a batch with members missing. */
  public void watch(Consumer consumer) {
    if (isSupported() && Subscription.isIndividualAckMode(consumer.subType())) {
      watches.open(consumer);
    }
  }

  public void tick() {
    watches.forEachConnected(this::tick);
  }

  private void tick(Consumer consumer, Watch watch) {
    long acknowledgements = HANDLES.acknowledgements.applyAsLong(consumer);
    int rest = acknowledgements == watch.acknowledgements ? QUIET_TICKS : 0;
    boolean due = ++watch.ticks > rest + watch.unfinished / ENTRIES_PER_TICK;
    if (due) {
      watch.acknowledgements = acknowledgements;
      watch.ticks = 0;
      watch.unfinished = removeFinished(consumer);
    }
    if (consumer.isBlocked()
        || (due && watch.unfinished == 0 && consumer.getUnackedMessages() != 0)) {
      // On the connection's thread, or permits that arrive as it is unblocked would be lost.
      consumer.cnx().execute(() -> recount(consumer));
    }
  }

  /** Returns how many records are left. */
  private int removeFinished(Consumer consumer) {
    List<Place> sent = PendingAcks.list(consumer);
    int left = sent.size();
    for (Place place : sent) {
      if (Cursors.hasAcknowledged(subscription, place)) {
        PendingAcks.remove(consumer, place);
        left--;
      }
    }
    return left;
  }

  /** The count drifts: the broker counts a member again for each id of its batch in one command. */
  private void recount(Consumer consumer) {
    int unacknowledged = consumer.getUnackedMessages(); // first: a send counts after it records
    if (!Accounts.isConnected(consumer)) {
      return;
    }
    if (unacknowledged != 0 && PendingAcks.isEmpty(consumer)) {
      HANDLES.addUnacknowledged.accept(consumer, -unacknowledged);
    }
    if (consumer.isBlocked()) {
      HANDLES.unblock.accept(consumer);
    }
  }
}
