package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.batches.RepackRecord.Resumers;
import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.Position;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Chooses the form of each batch of one subscription, and translates its acknowledgements back. It
 * calls nothing else, so that every order of events can be checked at a small scope.
 *
 * <p>Members that a batch leaves out are acknowledged, dropped or left for another consumer. So
 * only where some are left does a whole acknowledgement need translating. An ack set always does,
 * and its consumer may have got the batch from another broker:
 *
 * <ol>
 *   <li>Of a, b and c, the consumer gets a and c as 0 and 1.
 *   <li>The selector changes and the topic moves. It gets b and c as 0 and 1.
 *   <li>It acknowledges a, as 0. Applied, that would lose b.
 * </ol>
 */
final class Numbering {
  private static final int MAX_BATCHES = 50_000;

  /** In the order of their latest sends. */
  private final Map<Position, SentBatch> batches = new LinkedHashMap<>();

  private final Set<String> partiesThatAckByIndex = new HashSet<>();
  private int room = MAX_BATCHES;

  RepackRecord record;

  // Up to these, an entry that is not among the batches may have been sent in that form.
  private Position wholeThrough;
  private Position repackedThrough;

  private Position furthestRepacked;
  private Position furthestForgotten = Position.START;

  /** Up to this, another broker may have sent an entry since a resumer last sought. */
  private Position resumedThrough;

  private int resumersSeeks;

  Numbering(RepackRecord record, Position wholeThrough, Position repackedThrough) {
    this.record = record;
    this.wholeThrough = wholeThrough;
    this.repackedThrough = repackedThrough;
    this.furthestRepacked = repackedThrough;
    boolean sentSince =
        record.resumers() != null && !record.resumers().selectors().equals(Resumers.NOT_YET);
    this.resumedThrough = sentSince ? repackedThrough : Position.START;
  }

  Position furthestRepacked() {
    return furthestRepacked;
  }

  boolean hasBatches() {
    return !batches.isEmpty();
  }

  Set<Position> positions() {
    return batches.keySet();
  }

  /** Call with the digests before judging by them. */
  void follow(String selectors, String language) {
    record =
        new RepackRecord(
            record.selectors().under(selectors, furthestRepacked),
            record.language().under(language, furthestRepacked),
            record.acksParts(),
            record.seek(),
            record.resumers() != null ? record.resumers().under(selectors) : null);
  }

  void mayHaveSentWhole(Position through) {
    wholeThrough = wholeThrough.max(through);
  }

  /**
   * Call when all consumers have left, as at every seek: acknowledged batches may now come again.
   */
  void mayHaveRewound() {
    assumeSent(furthestForgotten);
  }

  /** Call when a consumer seeks that will then resume by index. See {@link Resumers}. */
  void resumerSought(Recipient by) {
    record = record.withResumers(Resumers.with(record.resumers(), by.name()));
    resumedThrough = Position.START;
    resumersSeeks++;
  }

  private void assumeSent(Position through) {
    mayHaveSentWhole(through);
    repackedThrough =
        repackedThrough.max(through.isBefore(furthestRepacked) ? through : furthestRepacked);
  }

  SentBatch find(Position position, Recipient recipient) {
    SentBatch each = batches.get(position);
    while (each != null && !each.party.equals(recipient.party())) {
      each = each.next;
    }
    return each;
  }

  /** Whether another party has been sent the batch. */
  boolean isShared(Position position, Recipient recipient) {
    SentBatch first = batches.get(position);
    return first != null && (first.next != null || !first.party.equals(recipient.party()));
  }

  /** Unless the record is stored, a batch is repacked only as it has been before. */
  BatchView choose(Recipient to, Selection batch, boolean isRecorded) {
    BatchView stored = BatchView.stored(batch.size(), batch.wanted());
    BatchView view =
        to.kind() == Recipient.Kind.PLAIN
            ? keepingIndexes(to, batch, forPlain(to, batch, stored))
            : stored;
    if (isRecorded || !view.renumbers()) {
      return view;
    }
    SentBatch earlier = find(batch.position(), to);
    return earlier != null && earlier.latest.members().equals(view.members())
        ? view
        : unrepacked(batch);
  }

  BatchView unrepacked(Selection batch) {
    return record.acksParts()
        ? BatchView.stored(batch.size(), batch.wanted())
        : BatchView.whole(batch.size());
  }

  /**
   * A library skips what it has acknowledged or sought past by its own index, and so a member keeps
   * that where it can. The stored index is safe too, since it is never less.
   */
  private BatchView forPlain(Recipient to, Selection batch, BatchView stored) {
    Position position = batch.position();
    SentBatch earlier = find(position, to);
    boolean mayHide = earlier == null || !earlier.mustShowAll;
    boolean shared = isShared(position, to);
    if (batch.matchesAll()
        && mayHide
        && !shared
        && (earlier != null ? earlier.wasOnlyWhole() : repackedThrough.isBefore(position))) {
      return stored;
    }
    if (hasSoughtInto(position, to)) {
      RepackRecord.Seek seek = record.seek();
      if (isAsBefore(batch) && seek.size() == batch.matches().cardinality()) {
        return showing(batch, batch.matches());
      }
      return seek.index() >= batch.size() || record.acksParts()
          ? stored
          : showing(batch, Bits.either(Bits.below(seek.index() + 1), batch.matches()));
    }
    BitSet wanted = stored.shown();
    if (earlier != null && earlier.needsTag && takesTags(to) && !wanted.isEmpty()) {
      return showing(batch, wanted);
    }
    BatchView same =
        earlier != null && Bits.covers(earlier.latest.members(), wanted)
            ? new BatchView(batch.size(), earlier.latest.members(), wanted)
            : null;
    if (record.acksParts() && mayHide && earlier != null) {
      return same != null && earlier.isKnownBySize() ? same : stored;
    } else if (record.acksParts() && mayHide) {
      return wholeThrough.max(repackedThrough).isBefore(position)
          ? new BatchView(batch.size(), batch.matches(), wanted)
          : stored;
    } else if (same != null
        && (same.hidden() == 0
            || (mayHide
                && earlier.hasOneNumbering()
                && partiesThatAckByIndex.contains(to.party())))) {
      return same;
    }
    // A client with its defaults never finishes a batch that has members hidden. So that the others
    // keep their indexes, it is shown those that were processed again, but not one that was
    // dropped.
    BitSet repeated =
        shared || to.shares()
            ? wanted
            : earlier != null ? earlier.everShown : isAsBefore(batch) ? batch.matches() : wanted;
    return showing(batch, Bits.either(wanted, Bits.both(batch.matches(), repeated)));
  }

  /**
   * No member may move to a lower index for a resumer, even if it is then shown one that no longer
   * matches:
   *
   * <ol>
   *   <li>It gets a and c as 0 and 1, takes a, and reconnects.
   *   <li>The selector is narrowed. Sent c as 0, it would skip and acknowledge that.
   * </ol>
   */
  private BatchView keepingIndexes(Recipient to, Selection batch, BatchView view) {
    if (!resumes(to)) {
      return view;
    }
    SentBatch earlier = find(batch.position(), to);
    String sinceSeek = record.resumers().selectors();
    boolean hadTheseMatches =
        batch.stable()
            && !sinceSeek.equals(Resumers.UNTOLD)
            && (sinceSeek.equals(record.selectors().digest()) || isAsBefore(batch));
    BitSet held =
        earlier != null && earlier.afterSeeks == resumersSeeks
            ? earlier.latest.members()
            : resumedThrough.isBefore(batch.position()) || hadTheseMatches
                ? view.members()
                : Bits.below(batch.size());
    return Bits.covers(view.members(), held)
        ? view
        : showing(batch, Bits.either(view.members(), held));
  }

  /** A resumer would skip all that comes before a tagged id. */
  private boolean takesTags(Recipient to) {
    return to.takesTags() && record.resumers() == null;
  }

  private boolean resumes(Recipient to) {
    return record.resumers() != null
        && record.resumers().consumers().contains(RepackRecord.digest(to.name()));
  }

  boolean hasSoughtInto(Position position, Recipient recipient) {
    RepackRecord.Seek seek = record.seek();
    return seek != null
        && seek.position().equals(position)
        && seek.consumerDigest().equals(RepackRecord.digest(recipient.name()));
  }

  private static BatchView showing(Selection batch, BitSet members) {
    return new BatchView(batch.size(), members, members);
  }

  /** Whether every broker that has repacked the batch found the same matches. */
  private boolean isAsBefore(Selection batch) {
    return batch.stable() && record.selectors().covers(batch.position());
  }

  /** Returns what is known of the batch, with this delivery as its latest. */
  SentBatch sending(Recipient to, Selection batch, BatchView view, boolean mayTag) {
    Position position = batch.position();
    SentBatch own = find(position, to);
    SentBatch first = batches.remove(position);
    if (own == null) {
      first = own = new SentBatch(to.party(), batch.size(), first);
      if (!wholeThrough.isBefore(position)) {
        own.mayHold(Bits.below(batch.size()));
      }
      if (!repackedThrough.isBefore(position) && !to.hasStoredIds()) {
        boolean onlyMatches = isAsBefore(batch) && record.seek() == null;
        own.mayHoldUnknown(
            isAsBefore(batch) ? batch.matches() : null,
            Math.min(batch.size() - 1, onlyMatches ? batch.matches().cardinality() : batch.size()));
      }
      if (!repackedThrough.isBefore(position) && to.shares()) {
        boolean sameShare = batch.ownIsStable() && record.language().covers(position);
        own.mayHoldShares(sameShare ? batch.left() : Bits.below(batch.size()));
      }
    }
    batches.put(position, first);
    if (!takesTags(to)) {
      own.assumeOneEarlierShare();
    }
    own.sent(view, batch.left(), mayTag && takesTags(to));
    own.afterSeeks = resumersSeeks;
    if (resumes(to) && !batch.stable()) {
      record = record.withResumers(new Resumers(record.resumers().consumers(), Resumers.UNTOLD));
    }
    if (view.renumbers() || !batch.left().isEmpty() || resumes(to)) {
      furthestRepacked = furthestRepacked.max(position);
    }
    return own;
  }

  /** A consumer that has had members hidden ends its share of a batch with an ack set. */
  Ack wholeIfFinished(Recipient from, AckType type, Ack ack) {
    SentBatch sent =
        from.shares() && type.isPlain() && !ack.isWhole() ? find(ack.position(), from) : null;
    return sent != null && sent.isFinishedBy(ack.pending())
        ? new Ack(ack.position(), null, 0, ack.tag())
        : ack;
  }

  /** Whether the batch has been sent since under another id, whose acknowledgement is still due. */
  boolean isSuperseded(Recipient from, Ack ack) {
    SentBatch sent = find(ack.position(), from);
    return sent != null && sent.latestTag != ack.tag();
  }

  /** Takes note of how a consumer acknowledges part of a batch. */
  void sawAckSet(Recipient from, AckType type) {
    if (from.kind() == Recipient.Kind.PLAIN && type.isPlain()) {
      partiesThatAckByIndex.add(from.party());
    } else if (from.kind() == Recipient.Kind.PLAIN && !record.acksParts()) {
      record = record.withAcksParts(true);
    }
  }

  /**
   * Returns the same in the stored numbering, or null if that is not certain.
   *
   * @param ackSet the cursor's, or null
   * @param isWithIt whether this very consumer has been sent the entry
   */
  Ack translate(Recipient from, AckType type, Ack ack, BitSet ackSet, BooleanSupplier isWithIt) {
    Position position = ack.position();
    if (!from.shares() && (ack.isWhole() || from.hasStoredIds())) {
      return finishing(type, ack, ackSet);
    }
    SentBatch sent = find(position, from);
    if (sent == null) {
      // What it has been sent and is not among the batches is no batch.
      if (!ack.isTagged()
          && !batches.containsKey(position)
          && (repackedThrough.isBefore(position) || (ack.isWhole() && isWithIt.getAsBoolean()))) {
        return finishing(type, ack, ackSet);
      }
      return type.cumulative() && !type.transactional() ? Ack.whole(position.plus(-1)) : null;
    }
    if (!ack.isWhole() && type.isPlain() && from.kind() == Recipient.Kind.PLAIN) {
      sent.needsTag |= !sent.hasOneNumbering() && sent.isInDoubt(ack, type);
    }
    BitSet pending = ackSet != null ? ackSet : Bits.below(sent.size());
    BitSet done =
        ack.isWhole()
            ? Bits.both(sent.acknowledgeWhole(ack.tag()), pending)
            : sent.acknowledgedBy(ack, type);
    if (done == null || (done.isEmpty() && !type.cumulative())) {
      return null;
    }
    // Two transactions that both acknowledged the drops would conflict.
    boolean apart = type.transactional() && !type.cumulative();
    if (!ack.isWhole() && (!apart || done.get(sent.latest.shown().nextSetBit(0)))) {
      done.or(Bits.both(sent.dropped(), pending));
    }
    BitSet rest = Bits.without(pending, done);
    if (rest.isEmpty() && (ack.isWhole() || !apart)) {
      return ack.isWhole() ? ack : Ack.whole(position);
    }
    return new Ack(
        position, apart ? Bits.without(Bits.below(sent.size()), done) : rest, sent.size());
  }

  /**
   * For one in the stored numbering. Only a whole acknowledgement has the broker drop its record of
   * a sent entry and unblock the consumer, and a cumulative ack set would revive the dropped
   * members after it.
   */
  static Ack finishing(AckType type, Ack ack, BitSet ackSet) {
    if (ack.isWhole() || ackSet == null || (type.transactional() && !type.cumulative())) {
      return ack;
    }
    BitSet rest = Bits.both(ack.pending(), ackSet);
    return rest.isEmpty() ? Ack.whole(ack.position()) : new Ack(ack.position(), rest, ack.size());
  }

  /** Call for a batch that is acknowledged. */
  void forget(Position position) {
    if (batches.remove(position) != null) {
      furthestForgotten = furthestForgotten.max(position);
    }
  }

  /** Forgets the oldest batches that are acknowledged, and past a limit others too. */
  void prune(Predicate<Position> isAcknowledged) {
    boolean crowded = batches.size() > room;
    for (var each = batches.entrySet().iterator(); each.hasNext(); ) {
      Map.Entry<Position, SentBatch> next = each.next();
      if (isAcknowledged.test(next.getKey())) {
        furthestForgotten = furthestForgotten.max(next.getKey());
        each.remove();
      } else if (!crowded || batches.size() < MAX_BATCHES / 2) {
        break;
      } else if (!hasOpenShare(
          next.getValue())) { // without its record, its acknowledgement would pass whole
        assumeSent(next.getKey());
        each.remove();
      }
    }
    room = crowded ? Math.max(MAX_BATCHES, 2 * batches.size()) : room;
  }

  private static boolean hasOpenShare(SentBatch first) {
    return first != null && (first.hasOpenShare() || hasOpenShare(first.next));
  }
}
