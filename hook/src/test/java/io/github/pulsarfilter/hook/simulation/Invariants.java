package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.dispatch.Insight;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.model.Verdict;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** What must hold of one subscription. Each failure starts with the name of its invariant. */
final class Invariants {
  private record Standing(Selector selector, boolean dryRun, boolean exact) {}

  private final SimSubscription subscription;
  private final World world;
  private final Log log;
  private final Setup setup;
  private final Map<Integer, Integer> settled;

  /** The properties that have stood since the dispatcher's monitor was last taken, oldest first. */
  private final List<Standing> standing =
      new ArrayList<>(List.of(new Standing(Selector.NONE, false, true)));

  // By entry, since the last seek.
  private final BitSet delivered = new BitSet();
  private final BitSet missedAsFirstChunk = new BitSet();
  private final BitSet faulted = new BitSet();
  private final BitSet withheld = new BitSet();

  /** By entry, the members that went back with each redelivery that is fairly counted. */
  private final Map<Integer, List<Integer>> handedBack = new HashMap<>();

  private SimConsumer offeredTo;
  private int chunksDropped;
  private boolean dropsEarly;

  Invariants(SimSubscription subscription, Map<Integer, Integer> settled) {
    this.settled = settled;
    this.subscription = subscription;
    this.world = subscription.world;
    this.log = subscription.log;
    this.setup = subscription.setup;
  }

  void propertiesChanged(Map<String, String> properties) {
    standing.add(
        new Standing(
            Selector.in(properties),
            properties.containsKey(Keys.DRY_RUN),
            !"false".equals(properties.get(Keys.EXACT))));
  }

  void enteringMonitor() {
    standing.subList(0, standing.size() - 1).clear();
    offeredTo = null;
    chunksDropped = 0;
  }

  void seeking() {
    delivered.clear();
    missedAsFirstChunk.clear();
  }

  void rewound() {
    withheld.clear();
  }

  Selector selector() {
    return standing.get(standing.size() - 1).selector;
  }

  /** Returns the members that the subscription keeps now. */
  int kept(StoredEntry entry) {
    return entry.hasExpired(world.millis()) ? 0 : selector().select(entry);
  }

  /** Returns the members that some standing selector lets the plugin acknowledge. */
  private int droppable(StoredEntry entry) {
    int claimed = offeredTo != null && offeredTo.options.drops() ? 0 : -1;
    for (SimConsumer consumer : subscription.consumers) {
      claimed |= consumer.options.selector().select(entry);
    }
    int members = 0;
    for (Standing each : standing) {
      members |=
          each.dryRun || entry.isMarker()
              ? 0
              : entry.hasExpired(world.millis()) ? -1 : ~(each.selector.select(entry) & claimed);
    }
    return members;
  }

  void offering(int index, SimConsumer consumer) {
    offeredTo = consumer;
    withheld.clear(index);
  }

  void filtered(int index, SimConsumer consumer, boolean blanked, Verdict verdict) {
    offeredTo = consumer; // a hand-over has offered it to another
    StoredEntry entry = log.get(index);
    boolean missed = (droppable(entry) & 1) != 0;
    if (entry.chunks() != null && !entry.isLaterChunk() && missed) {
      missedAsFirstChunk.set(index);
    }
    faulted.set(entry.first(), faulted.get(entry.first()) || world.faulted);
    withheld.set(index, blanked && !missedAsFirstChunk.get(index) && !delivered.get(index));
    world.require(
        !blanked
            || verdict
                == (subscription.type().acksIndividually() ? Verdict.RESCHEDULE : Verdict.REJECT),
        () -> "no side effects: the blanked " + entry + " got the verdict " + verdict);
  }

  /** The plugin acknowledges only what a standing selector missed, or what has expired. */
  void dropping(int index, int members) {
    StoredEntry entry = log.get(index);
    processed(index, members);
    world.require(
        members == 0
            || (dropsEarly && entry.isMarker())
            || (entry.chunks() != null && !dropsEarly
                ? missedAsFirstChunk.get(entry.first())
                : (members & ~droppable(entry)) == 0),
        () -> "only misses are dropped: " + entry + " was acknowledged under " + selector());
  }

  /**
   * With no consumer, the plugin acknowledges only on request, makes no hole and parts no message.
   */
  <T> T droppingEarly(Supplier<T> action) {
    enteringMonitor();
    boolean asked = Keys.dropsEarly(subscription.storedProperties());
    BitSet acknowledged = subscription.cursor.acknowledged;
    BitSet before = (BitSet) acknowledged.clone();
    dropsEarly = true;
    T result = action.get();
    dropsEarly = false;
    for (int index : Bits.without(acknowledged, before).stream().toArray()) {
      StoredEntry entry = log.get(index);
      world.require(
          asked, () -> "only on request: " + entry + " was acknowledged with no consumer");
      boolean whole =
          entry.chunks() == null
              || (entry.chunks().size() == StoredEntry.CHUNKS
                  && entry.chunks().stream().allMatch(acknowledged::get));
      world.require(
          whole || world.now > EntryFrame.CHUNK_PATIENCE_NANOS,
          () -> "no message is parted: " + entry + " was acknowledged alone");
      missedAsFirstChunk.set(entry.first());
    }
    return result;
  }

  /** Returns how the count of the matching backlog is wrong, or null. */
  String miscounted(long count, boolean isJudged) {
    long least = 0;
    long most = 0;
    BitSet acknowledged = subscription.cursor.acknowledged;
    for (int index = acknowledged.nextClearBit(0);
        index < log.size();
        index = acknowledged.nextClearBit(index + 1)) {
      StoredEntry entry = log.get(index);
      int kept = entry.isLaterChunk() ? 0 : selector().select(entry);
      int pending = subscription.cursor.pending(index);
      least += Integer.bitCount(kept & pending);
      most +=
          selector().kind() == Selector.Kind.PLAIN
              ? Math.min(Integer.bitCount(kept), Integer.bitCount(pending))
              : entry.values().length;
    }
    boolean right = isJudged ? least <= count && count <= most : count > 0 || least == 0;
    return right
        ? null
        : "the backlog is true: %s counts %d, and has %d to %d"
            .formatted(subscription.name(), count, least, most);
  }

  void processed(int index, int members) {
    settled.merge(index, members, (before, now) -> before | now);
  }

  /**
   * A client's acknowledgement takes only what was processed, or was missed as its batch was sent.
   */
  void acknowledging(int index, int members) {
    int lost = members & ~settled.getOrDefault(index, 0);
    world.require(
        lost == 0,
        () ->
            "no acknowledgement loses a message: members "
                + BitSet.valueOf(new long[] {lost})
                + " of "
                + log.get(index));
  }

  /** Whether the consumer is to be shown only its own members. */
  private boolean isExactFor(SimConsumer consumer) {
    return setup.has(Feature.EXACT_BATCHES)
        && standing.stream().allMatch(Standing::exact)
        && (consumer.options.acks() == SimConsumer.Acks.DECLARED
            ? setup.keepsAckSets()
            : setup.has(Feature.REPACKED_BATCHES));
  }

  /** The sweep keeps its holes under the limit, and so does the filter where Pulsar would pause. */
  void dropped(List<Integer> indexes, int holesBefore) {
    SimCursor cursor = subscription.cursor;
    // A message's last chunk cannot wait, so the holes of its chunks may come on top.
    chunksDropped +=
        (int) indexes.stream().filter(index -> log.get(index).chunks() != null).count();
    boolean bound =
        offeredTo == null
            || (cursor.pausesAtMaxHoles()
                && setup.has(Feature.HOLD)
                && subscription.consumers.size() == 1);
    world.require(
        !bound || cursor.holes() - chunksDropped <= Math.max(holesBefore + 1, cursor.maxHoles()),
        () ->
            "holes stay under the limit: the plugin took "
                + subscription.name()
                + " to "
                + cursor.holes());
  }

  void delivering(int index, SimConsumer consumer, List<Integer> rejected, BatchView view) {
    StoredEntry entry = log.get(index);
    processed(index, droppable(entry));
    if (consumer.options.checks()
        && (entry.chunks() != null || standing.stream().anyMatch(Standing::dryRun))) {
      handedBack(index, -1); // it may be another's, and the manual says that this counts
    }
    if (setup.has(Feature.HOLD)) {
      checkOrder(entry, rejected);
    }
    boolean mayBeUnfiltered =
        world.faulted
            || consumer.options.checks()
            || setup.acceptsOnFailure()
            || entry.isLaterChunk()
            || standing.stream().anyMatch(Standing::dryRun)
            || (!setup.has(Feature.HOLD)
                && (entry.chunks() != null || !subscription.type().acksIndividually()));
    int pending = subscription.cursor.pending(index);
    if (!mayBeUnfiltered && pending != 0 && !entry.hasExpired(world.millis())) {
      int own = consumer.options.selector().select(entry);
      int shown = view != null ? StoredEntry.bitmap(view.shown()) : pending;
      boolean onlyOwn =
          standing.stream().anyMatch(each -> (shown & ~(each.selector.select(entry) & own)) == 0);
      world.require(
          onlyOwn
              || !isExactFor(consumer)
                  && standing.stream()
                      .map(each -> each.selector.select(entry) & pending)
                      .anyMatch(
                          kept ->
                              (kept & own) != 0 && (consumer.options.drops() || (kept & ~own) == 0))
              || !isExactFor(consumer)
                  && entry.values().length > 1
                  && acknowledgedMeanwhile(entry, pending),
          () ->
              "each gets its own: "
                  + entry
                  + " went to "
                  + consumer
                  + ", which has "
                  + consumer.options.selector());
    }
    delivered.set(index);
  }

  void handedBack(int index, int members) {
    handedBack.computeIfAbsent(index, unused -> new ArrayList<>()).add(members);
  }

  /**
   * A dead-letter policy goes by the count, so neither the plugin nor another's share raises it.
   */
  void counting(int index, SimConsumer consumer, BatchView view, int redeliveries) {
    int shown = view != null ? StoredEntry.bitmap(view.shown()) : -1;
    long fair =
        handedBack.getOrDefault(index, List.of()).stream()
            .filter(each -> (each & shown) != 0)
            .count();
    world.require(
        redeliveries <= fair
            || consumer.options.checks()
            || faulted.get(log.get(index).first())
            || !setup.has(Feature.STEERING),
        () ->
            "no early dead letter: %s went to %s with %d redeliveries, of which %d were its own"
                .formatted(log.get(index), consumer, redeliveries, fair));
  }

  /** A client may acknowledge a batch's wanted members while the filter looks at it again. */
  private boolean acknowledgedMeanwhile(StoredEntry entry, int pending) {
    return delivered.get(entry.index()) && pending != entry.allMembers();
  }

  /** Nothing overtakes a held entry where order is promised, and no chunk its first. */
  private void checkOrder(StoredEntry entry, List<Integer> rejected) {
    if (subscription.type() == SubType.SHARED) {
      world.require(
          !withheld.get(entry.first()) || faulted.get(entry.first()),
          () -> "nothing overtakes: " + entry + " went before its first chunk");
      return;
    }
    BitSet acknowledged = subscription.cursor.acknowledged;
    for (int index = acknowledged.nextClearBit(0);
        index < entry.index();
        index = acknowledged.nextClearBit(index + 1)) {
      StoredEntry earlier = log.get(index);
      boolean ordered = subscription.type() != SubType.KEY_SHARED || earlier.key() == entry.key();
      world.require(
          !ordered
              || delivered.get(index)
              || earlier.isMarker()
              || rejected.contains(index)
              || missedAsFirstChunk.get(earlier.first()),
          () -> "nothing overtakes: " + entry + " went before " + earlier);
    }
  }

  void afterEachStep() {
    if (subscription.consumers.isEmpty()) {
      return; // the next consumer starts from the first unacknowledged entry
    }
    BitSet forgotten = new BitSet();
    forgotten.set(0, subscription.cursor.read);
    forgotten.andNot(subscription.cursor.acknowledged);
    subscription.dispatcher().removeDue(forgotten);
    for (int index = forgotten.nextSetBit(0); index >= 0; index = forgotten.nextSetBit(index + 1)) {
      StoredEntry entry = log.get(index);
      world.require(
          Insight.keeps(subscription.filters, subscription, log.position(index)),
          () ->
              "every entry has an owner: "
                  + entry
                  + " of "
                  + subscription.name()
                  + " is with no consumer, not due for replay and not parked");
    }
    for (SimConsumer consumer : subscription.consumers) {
      world.require(
          consumer.lent <= 0,
          () -> "permits are conserved: " + consumer + " has " + consumer.lent + " too many");
    }
  }

  /** Returns what is still to happen before the subscription is at rest, or null. */
  String unfinished() {
    BitSet acknowledged = subscription.cursor.acknowledged;
    for (int index = acknowledged.nextClearBit(0);
        index < log.size();
        index = acknowledged.nextClearBit(index + 1)) {
      StoredEntry entry = log.get(index);
      int kept = kept(entry) & subscription.cursor.pending(index);
      if (kept == 0
          || subscription.consumers.stream().anyMatch(consumer -> canTake(consumer, entry, kept))) {
        return "every wanted message is delivered: "
            + entry
            + " is still in the backlog of "
            + subscription.name()
            + (subscription.dispatcher() instanceof MultipleDispatcher multiple
                ? ", whose replays are " + multiple.replays
                : "");
      }
    }
    return subscription.consumers.stream()
        .filter(consumer -> consumer.lent != 0)
        .map(consumer -> "permits are conserved: " + consumer + " lacks " + -consumer.lent)
        .findAny()
        .orElse(null);
  }

  private boolean canTake(SimConsumer consumer, StoredEntry entry, int kept) {
    Selector own = consumer.options.selector();
    int wanted = own.kind() == Selector.Kind.BROKEN ? 0 : own.select(entry) & kept;
    return wanted == kept
        || (wanted != 0
            && (consumer.options.checks() || isExactFor(consumer))
            && setup.keepsAckSets());
  }
}
