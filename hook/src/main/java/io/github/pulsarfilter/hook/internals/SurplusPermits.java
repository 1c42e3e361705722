package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Method;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.bookkeeper.mledger.ManagedLedger;
import org.apache.bookkeeper.mledger.Position;
import org.apache.bookkeeper.mledger.impl.ManagedLedgerImpl;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.client.api.transaction.TxnID;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.protocol.Commands;

/**
 * Charges a consumer for the members missing from a batch, where its client returns permits for
 * them. The batch then costs what a whole one does, and at the same point of the read.
 */
public final class SurplusPermits {
  private static final int STARVED_TICKS = 10;

  /** A refund that is spent this soon was needed. During a hold, nothing would be sent. */
  private static final int PROMPT_TICKS = 6;

  private static final int NEEDED_REFUNDS = 3;

  /** Beyond any receiver queue, and far from overflowing the dispatcher's sum. */
  private static final int MOST_REFUNDED = 1 << 20;

  private record Handles(Method inTransaction, Method isAborted, Method nextValid) {}

  private static final Handles HANDLES =
      Probe.orNull("taking back surplus permits", SurplusPermits::probe);

  private static final class Account {
    final AtomicLong taken = new AtomicLong();
    volatile boolean exempt;
    int starvedTicks;
    long sentAtRefund = -1;
    long takenAtRefund;
    long ticksSinceRefund = Integer.MAX_VALUE;
    boolean wasOverdrawn;
    int neededInARow;
  }

  private final Subscription subscription;
  private final Runnable onExemption;
  private final Accounts<Account> accounts;

  /** The last argument is run when a consumer turns out to return no surplus. */
  public SurplusPermits(Subscription subscription, Runnable onExemption) {
    this.subscription = subscription;
    this.onExemption = onExemption;
    this.accounts = new Accounts<>(subscription, Account::new);
  }

  private static Handles probe() throws ReflectiveOperationException {
    Class<?> position = Positions.type();
    return new Handles(
        PersistentSubscription.class.getMethod("getPositionInPendingAck", position),
        PersistentTopic.class.getMethod("isTxnAborted", TxnID.class, position),
        Probe.either(
            () -> ManagedLedger.class.getMethod("getNextValidPosition", position),
            () -> ManagedLedgerImpl.class.getMethod("getNextValidPosition", position)));
  }

  public static boolean isSupported() {
    return HANDLES != null && Permits.isSupported();
  }

  /** The caller is the filter, about to accept an entry that has these members pending. */
  public void take(Consumer consumer, Entry entry, long[] pending) {
    Account account = accounts.open(consumer);
    int missing =
        isSupported() && !account.exempt ? missingWhenSent(entry, BitSet.valueOf(pending)) : 0;
    if (missing > 0) {
      account.taken.addAndGet(missing);
      Permits.addSilently(consumer, -missing);
      if (Subscription.isIndividualAckMode(consumer.subType())) {
        Permits.tellDispatcher(subscription, consumer, -missing); // it keeps its own sum
      }
    }
  }

  /** Follows the dispatcher's steps after the filter. Returns 0 if they may hold the entry back. */
  private int missingWhenSent(Entry entry, BitSet members) {
    MessageMetadata metadata = new MessageMetadata();
    Commands.parseMessageMetadata(entry.getDataBuffer().duplicate(), metadata);
    Position position = entry.getPosition();
    if (isDelayed(metadata) || isAborted(metadata, position)) {
      return 0;
    }
    Position inTransaction = (Position) Probe.call(HANDLES.inTransaction, subscription, position);
    if (inTransaction != null) {
      long[] unclaimed = Positions.ackSetOf(inTransaction);
      members.and(unclaimed != null ? BitSet.valueOf(unclaimed) : new BitSet());
    }
    return members.isEmpty() ? 0 : metadata.getNumMessagesInBatch() - members.cardinality();
  }

  private boolean isDelayed(MessageMetadata metadata) {
    return metadata.hasDeliverAtTime()
        && metadata.getDeliverAtTime() > System.currentTimeMillis()
        && Subscription.isIndividualAckMode(subscription.getType());
  }

  private boolean isAborted(MessageMetadata metadata, Position position) {
    return metadata.hasTxnidMostBits()
        && metadata.hasTxnidLeastBits()
        && (boolean)
            Probe.call(
                HANDLES.isAborted,
                subscription.getTopic(),
                new TxnID(metadata.getTxnidMostBits(), metadata.getTxnidLeastBits()),
                position);
  }

  public void tick() {
    accounts.forEachConnected(this::guardAgainstStarving);
  }

  /**
   * A charge can be wrong: a later filter may refuse the entry, or a later client return no
   * surplus. So a consumer that has acknowledged everything and still has no permit is given one;
   * not again until something is sent or charged, since a hold looks the same. One that keeps
   * needing that has all its charges undone.
   */
  private void guardAgainstStarving(Consumer consumer, Account account) {
    if (account.taken.get() == 0) {
      return;
    }
    int permits = consumer.getAvailablePermits();
    long sent = consumer.getMsgOutCounter();
    if (++account.ticksSinceRefund == PROMPT_TICKS) {
      boolean needed = account.wasOverdrawn && sent != account.sentAtRefund;
      account.neededInARow = needed ? account.neededInARow + 1 : 0;
    }
    boolean moved = sent != account.sentAtRefund || account.taken.get() != account.takenAtRefund;
    boolean starved = permits <= 0 && moved && hasAcknowledgedAll(consumer);
    account.starvedTicks = starved ? account.starvedTicks + 1 : 0;
    if (account.starvedTicks < STARVED_TICKS) {
      return;
    }
    if (account.neededInARow >= NEEDED_REFUNDS) {
      account.exempt = true;
      onExemption.run();
    }
    int refund = (int) Math.min(account.exempt ? MOST_REFUNDED : 1L - permits, account.taken.get());
    account.taken.addAndGet(-refund);
    account.sentAtRefund = sent;
    account.takenAtRefund = account.taken.get();
    account.wasOverdrawn = permits < 0;
    account.starvedTicks = 0;
    account.ticksSinceRefund = 0;
    Permits.addSilently(consumer, refund);
    Permits.tellDispatcher(subscription, consumer, refund);
  }

  private boolean hasAcknowledgedAll(Consumer consumer) {
    if (Subscription.isIndividualAckMode(consumer.subType())) {
      return consumer.getUnackedMessages() <= 0;
    }
    ManagedCursor cursor = Cursors.of(subscription);
    Object first =
        Probe.call(HANDLES.nextValid, cursor.getManagedLedger(), cursor.getMarkDeletedPosition());
    return !Place.of((Position) first).isBefore(Cursors.readPosition(subscription));
  }
}
