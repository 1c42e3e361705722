package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Cursor.Hole;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Verdict;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.bookkeeper.mledger.impl.ManagedCursorImpl;
import org.apache.bookkeeper.mledger.impl.ManagedLedgerImpl;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.common.api.proto.CommandAck.AckType;

/** A subscription's cursor. */
record PulsarCursor(PulsarSubscription subscription, ManagedCursor inner) implements Cursor {
  static final class Acks {
    static final Member ACK_SET =
        Member.method(ManagedCursor.class, "getDeletedBatchIndexesAsLongArray", Positions.TYPE);
    static final Member IS_DELETED =
        Member.either(
            () -> isDeleted(ManagedCursor.class), () -> isDeleted(ManagedCursorImpl.class));

    private static Member isDeleted(Class<?> owner) {
      return Member.method(owner, "isMessageDeleted", org.apache.bookkeeper.mledger.Position.class);
    }
  }

  static final class LedgerSizes {
    static final Member ENTRIES = Member.method(ledgerInfoClass(), "getEntries");

    /** It differs between releases. */
    private static Class<?> ledgerInfoClass() {
      Method all = (Method) Member.method(ManagedLedgerImpl.class, "getLedgersInfo").target();
      return (Class<?>)
          ((ParameterizedType) all.getGenericReturnType()).getActualTypeArguments()[1];
    }
  }

  /** Null before Pulsar 3.2, which has no such pause. */
  static final Member PAUSES =
      Member.orNull(
          () ->
              Member.method(PersistentTopic.class, "isDispatcherPauseOnAckStatePersistentEnabled"));

  static Position ours(org.apache.bookkeeper.mledger.Position position) {
    return new Position(position.getLedgerId(), position.getEntryId());
  }

  @Override
  public boolean isSameAs(Cursor other) {
    return ((PulsarCursor) other).inner == inner;
  }

  @Override
  public boolean isDurable() {
    return inner != null && inner.isDurable();
  }

  @Override
  public Position readPosition() {
    return ours(inner.getReadPosition());
  }

  @Override
  public Position markDeletePosition() {
    return ours(inner.getMarkDeletedPosition());
  }

  @Override
  public Position lastStored() {
    return ours(inner.getManagedLedger().getLastConfirmedEntry());
  }

  /** Each load writes ledgers of its own, and counts the entries that it adds. */
  @Override
  public Position lastBeforeLoad() {
    ManagedLedgerImpl ledgers = (ManagedLedgerImpl) inner.getManagedLedger();
    long added = ledgers.getEntriesAddedCounter(); // first, since too few errs on the safe side
    Position last = lastStored();
    if (added == 0) {
      return last;
    }
    long first = last.ledger();
    long found = last.entry() + 1;
    for (Map.Entry<Long, ?> ledger :
        ledgers.getLedgersInfo().headMap(first, false).descendingMap().entrySet()) {
      if (found >= added) {
        break;
      }
      first = ledger.getKey();
      found += LedgerSizes.ENTRIES.<Long>call(ledger.getValue());
    }
    return new Position(first, -1);
  }

  @Override
  public boolean hasReadAll() {
    return !inner.hasMoreEntries();
  }

  @Override
  public boolean isAcknowledged(Position position) {
    return Acks.IS_DELETED.call(inner, Positions.of(position));
  }

  @Override
  public long[] ackSet(Position position) {
    return Probes.ACKS && inner != null ? Acks.ACK_SET.call(inner, Positions.of(position)) : null;
  }

  @Override
  public int holes() {
    return inner.getTotalNonContiguousDeletedMessagesRange();
  }

  @Override
  public List<Hole> listHoles() {
    return DeletedRanges.list(inner);
  }

  @Override
  public List<Position> partlyAcknowledged() {
    return Probes.EXACT ? new PulsarAckSets(subscription).positions() : List.of();
  }

  @Override
  public int maxHoles() {
    return inner.getManagedLedger().getConfig().getMaxUnackedRangesToPersist();
  }

  @Override
  public boolean pausesAtMaxHoles() {
    return PAUSES != null
        && inner != null
        && subscription.type().acksIndividually()
        && PAUSES.<Boolean>call(subscription.inner().getTopic());
  }

  @Override
  public List<Rejection> acknowledge(List<Rejection> rejections) {
    var positions = new ArrayList<org.apache.bookkeeper.mledger.Position>();
    List<Rejection> open = new ArrayList<>(rejections.size());
    boolean hasRanges = Probes.RANGES && rejections.stream().anyMatch(run -> run.entries() > 2);
    Set<Rejection> begun = hasRanges ? DeletedRanges.addInteriors(inner, rejections) : Set.of();
    for (Rejection run : rejections) {
      if (begun.contains(run)) {
        positions.add(Positions.of(run.first()));
        positions.add(Positions.of(run.end().plus(-1)));
        open.add(run);
        continue;
      }
      Position from = run.first();
      for (Position at = from; from.isBefore(run.end()); at = at.plus(1)) {
        if (at.isBefore(run.end()) && !isAcknowledged(at)) {
          positions.add(Positions.of(at));
          continue;
        } else if (from.isBefore(at)) {
          open.add(run.part(from, at));
        }
        from = at.plus(1);
      }
    }
    long messages = open.stream().mapToLong(Rejection::messages).sum();
    if (!positions.isEmpty()) {
      subscription.dispatcher().count(Verdict.REJECT, messages);
      subscription.inner().acknowledgeMessage(positions, AckType.Individual, Map.of());
    }
    return open;
  }
}
