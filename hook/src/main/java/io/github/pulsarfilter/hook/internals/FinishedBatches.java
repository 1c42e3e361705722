package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.bookkeeper.mledger.Position;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.PendingAcksMap;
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

  private static final Method ADD_UNACKED =
      Probe.orNull(
          "clearing up after partly acknowledged batches",
          () -> {
            Consumer.class.getMethod("updateBlockedConsumerOnUnackedMsgs", Consumer.class);
            Consumer.class.getMethod("getMessageAckCounter");
            PendingAcksMap.class.getMethod("forEach", PendingAcksMap.PendingAcksConsumer.class);
            PendingAcksMap.class.getMethod("remove", long.class, long.class);
            ManagedCursor.class.getMethod("isMessageDeleted", Position.class);
            TransportCnx.class.getMethod("execute", Runnable.class);
            return Probe.open(
                Consumer.class.getDeclaredMethod(
                    "addAndGetUnAckedMsgs", Consumer.class, int.class));
          });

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

  public static boolean isSupported() {
    return ADD_UNACKED != null;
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
    long acknowledgements = consumer.getMessageAckCounter();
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
    PendingAcksMap records = consumer.getPendingAcks();
    List<Place> sent = new ArrayList<>();
    records.forEach((ledger, entry, size, hash) -> sent.add(new Place(ledger, entry)));
    int left = sent.size();
    for (Place place : sent) {
      if (Cursors.hasAcknowledged(subscription, place)) {
        records.remove(place.ledger(), place.entry());
        left--;
      }
    }
    return left;
  }

  /** The count drifts: the broker counts a member again for each id of its batch in one command. */
  private void recount(Consumer consumer) {
    int unacknowledged = consumer.getUnackedMessages(); // first: a send counts after it records
    if (subscription.getConsumers().stream().noneMatch(each -> each == consumer)) {
      return;
    }
    if (unacknowledged != 0 && consumer.getPendingAcks().size() == 0) {
      Probe.call(ADD_UNACKED, consumer, consumer, -unacknowledged);
    }
    if (consumer.isBlocked()) {
      consumer.updateBlockedConsumerOnUnackedMsgs(consumer);
    }
  }
}
