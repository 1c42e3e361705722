package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.DeliveryId;
import io.github.pulsarfilter.hook.model.Outgoing;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The forms in which one party may hold one batch, and what its acknowledgements mean under all of
 * them.
 */
final class SentBatch {
  private static final int MAX_NUMBERINGS = 8;

  /** The members that the deliveries up to one, counted from 1, left for others. */
  private record Left(int delivery, BitSet members) {}

  /** What a tag stands for: a delivery's members, and those that it left for others. */
  private record Tagged(BitSet members, BitSet left) {}

  final String party;

  /** Another party's, of the same batch, or null. */
  final SentBatch next;

  private final int size;
  private final List<BitSet> numberings = new ArrayList<>(1);
  private final List<Left> lefts = new ArrayList<>(1);
  private boolean hasUnknownNumbering;

  /** If a batch of unknown numbering had this many members, it had these. Or null. */
  private BitSet unknownsLargest;

  /** A batch of unknown numbering had no more members than this, unless it had all. */
  private int unknownsSize;

  // Of those under the stored id.
  private int deliveries;
  private int wholeAcks;

  /** What earlier brokers' deliveries under the stored id, however many, may have left. */
  private BitSet leftEarlier = new BitSet();

  private Map<Integer, Tagged> byTag = Map.of();

  /**
   * An ack set under the stored id could not be placed. Under that id none ever would be, so one
   * member that keeps failing would take all that were acknowledged to the dead-letter topic.
   */
  boolean needsTag;

  int latestTag;
  private boolean isLatestAcknowledged;

  BatchView latest;
  final BitSet everShown = new BitSet();

  /** It has been sent with members hidden, and the consumer did not finish it. */
  boolean mustShowAll;

  /** How often resumers had sought when it was last sent. */
  int afterSeeks;

  /** The plugin has made it come again, which the broker counts as a redelivery. */
  boolean wasTakenBack;

  /** Counts the deliveries that this party has handed back itself, by the members they showed. */
  private Map<BitSet, Integer> handedBack = Map.of();

  private boolean isLatestHandedBack;

  /**
   * Stands in for the ack set of a cursor that keeps none: what the latest delivery did not drop.
   * Or null.
   */
  BitSet kept;

  SentBatch(String party, int size, SentBatch next) {
    this.party = party;
    this.size = size;
    this.next = next;
  }

  void mayHold(BitSet members) {
    if (!numberings.contains(members)) {
      if (numberings.size() == MAX_NUMBERINGS) {
        numberings.clear();
        mayHoldUnknown(null, size - 1);
      }
      numberings.add(members);
    }
  }

  /**
   * It may hold a subset of the matches, which may be null for any, or another of at most this
   * size.
   */
  void mayHoldUnknown(BitSet matches, int most) {
    unknownsSize = most;
    hasUnknownNumbering = true;
    unknownsLargest = matches;
  }

  void mayHoldShares(BitSet left) {
    leftEarlier = left;
  }

  /** For a consumer that cannot have tags, the best guess is one delivery. */
  void assumeOneEarlierShare() {
    if (!leftEarlier.isEmpty()) {
      delivered(leftEarlier);
      leftEarlier = new BitSet();
    }
  }

  /**
   * No count of acknowledgements proves anything of a member that earlier brokers may have left:
   *
   * <ol>
   *   <li>The consumer gets a from one broker, and again after a timeout. The topic moves.
   *   <li>Its selector reads the clock, and this broker sends it a and b.
   *   <li>It acknowledges a twice. Under one id, the second would pass for b too.
   * </ol>
   */
  void sent(BatchView view, BitSet left, boolean mayTag) {
    mayHold(view.members());
    latest = view;
    kept = null;
    everShown.or(view.shown());
    isLatestHandedBack = false;
    isLatestAcknowledged = false;
    if (mayTag && (needsTag || view.shown().intersects(leftEarlier))) {
      if (needsTag && latestTag == DeliveryId.UNTAGGED) { // acknowledged members come with it
        wasTakenBack = true;
        handedBack = Map.of();
      }
      latestTag = DeliveryId.tagOf(view.members(), left);
      byTag = new HashMap<>(byTag.size() < MAX_NUMBERINGS ? byTag : Map.of());
      byTag.put(latestTag, new Tagged(view.members(), left));
    } else {
      latestTag = DeliveryId.UNTAGGED;
      delivered(left);
    }
  }

  private void delivered(BitSet left) {
    lefts.removeIf(each -> each.members.equals(left));
    lefts.add(new Left(++deliveries, left));
  }

  void handingBack() {
    if (!isLatestHandedBack) {
      handedBack = new HashMap<>(handedBack);
      handedBack.merge(latest.shown(), 1, Integer::sum);
    }
    isLatestHandedBack = true;
  }

  /**
   * The broker counts redeliveries by entry. Neither the plugin's, nor another party's, nor those
   * of members that an earlier selector chose may make dead letters of the latest delivery's.
   */
  int maxRedeliveries(boolean isShared) {
    boolean overcounted = wasTakenBack || isShared;
    int own = 0;
    for (Map.Entry<BitSet, Integer> each : handedBack.entrySet()) {
      if (each.getKey().intersects(latest.shown())) {
        own += each.getValue();
      } else {
        overcounted = true;
      }
    }
    return overcounted ? own : Outgoing.AS_COUNTED;
  }

  boolean hasOneNumbering() {
    return !hasUnknownNumbering && numberings.size() == 1;
  }

  boolean wasOnlyWhole() {
    return hasOneNumbering() && !latest.renumbers();
  }

  /** Whether its size alone tells the latest numbering from all others. */
  boolean isKnownBySize() {
    List<BitSet> fitting =
        numberingsOf(new Ack(null, new BitSet(), latest.members().cardinality()), false);
    return fitting.size() == 1;
  }

  boolean hasOpenShare() {
    boolean awaited =
        wholeAcks < deliveries || (latestTag != DeliveryId.UNTAGGED && !isLatestAcknowledged);
    return awaited && !left(DeliveryId.UNTAGGED).isEmpty();
  }

  /**
   * Returns the members that some delivery with this tag, which may still be acknowledged, left for
   * others. A delivery gets one whole acknowledgement at most. So under the stored id the nth
   * proves that the consumer has finished the nth delivery or a later one, though not which.
   */
  private BitSet left(int tag) {
    if (tag != DeliveryId.UNTAGGED) {
      return byTag.containsKey(tag) ? byTag.get(tag).left : Bits.below(size);
    }
    BitSet left = wholeAcks < deliveries ? (BitSet) leftEarlier.clone() : Bits.below(size);
    lefts.stream().filter(each -> each.delivery > wholeAcks).forEach(each -> left.or(each.members));
    return left;
  }

  /** Returns the members that a whole acknowledgement is certainly for, or that are dropped. */
  BitSet acknowledgeWhole(int tag) {
    BitSet done = Bits.without(Bits.below(size), left(tag));
    isLatestAcknowledged |= tag == latestTag;
    if (tag == DeliveryId.UNTAGGED) {
      wholeAcks = Math.min(deliveries, wholeAcks + 1);
      lefts.removeIf(each -> each.delivery <= wholeAcks);
    }
    return done;
  }

  /** Whether an ack set is for a member that was shown last, and that it is not certainly for. */
  boolean isInDoubt(Ack ack, AckType type) {
    if (ack.tag() != latestTag) {
      return false;
    }
    BitSet certain = acknowledgedBy(ack, type);
    return certain == null
        || !Bits.covers(
            certain, Bits.both(cleared(latest.members(), ack.pending()), latest.shown()));
  }

  /** Whether an ack set says as much as a whole acknowledgement would. */
  boolean isFinishedBy(BitSet pending) {
    return hasOneNumbering() && Bits.covers(cleared(latest.members(), pending), latest.shown());
  }

  /** Returns the members that the latest delivery neither showed nor may have left. */
  BitSet dropped() {
    return Bits.without(Bits.without(Bits.below(size), latest.shown()), left(latestTag));
  }

  /** Returns the members that an ack set is certainly for, or null if it cannot be placed. */
  BitSet acknowledgedBy(Ack ack, AckType type) {
    List<BitSet> fitting = numberingsOf(ack, type.cumulative() && !type.transactional());
    if (fitting.isEmpty() || (type.transactional() && fitting.size() > 1)) {
      return null;
    }
    // Some clients clear the bits of hidden members too, but not in a transaction.
    BitSet done =
        type.transactional() ? Bits.below(size) : Bits.without(Bits.below(size), left(ack.tag()));
    BitSet pending = (BitSet) ack.pending().clone();
    if (type.cumulative()) {
      pending.set(Math.min(pending.nextSetBit(0), size), size);
    }
    fitting.forEach(members -> done.and(cleared(members, pending)));
    return done;
  }

  /** Returns none if there may be one that is not known. */
  private List<BitSet> numberingsOf(Ack ack, boolean isPrefix) {
    if (ack.isTagged()) {
      return byTag.containsKey(ack.tag()) ? List.of(byTag.get(ack.tag()).members) : List.of();
    }
    List<BitSet> fitting = new ArrayList<>(numberings);
    fitting.removeIf(
        members ->
            ack.size() > 0
                ? members.cardinality() != ack.size()
                : members.cardinality() < ack.pending().length());
    if (hasUnknownNumbering) {
      // In any numbering, the first n members include the first n stored ones that are wanted.
      BitSet earlier =
          unknownsLargest != null && unknownsLargest.cardinality() == ack.size()
              ? unknownsLargest
              : ack.size() == size || ack.pending().length() > unknownsSize || isPrefix
                  ? Bits.below(size)
                  : null;
      if (earlier == null) {
        return List.of();
      }
      if (!fitting.contains(earlier)) {
        fitting.add(earlier);
      }
    }
    return fitting;
  }

  private static BitSet cleared(BitSet members, BitSet pending) {
    BitSet cleared = new BitSet();
    for (int seen = 0, at = members.nextSetBit(0); at >= 0; at = members.nextSetBit(at + 1)) {
      cleared.set(at, !pending.get(seen++));
    }
    return cleared;
  }

  int size() {
    return size;
  }
}
