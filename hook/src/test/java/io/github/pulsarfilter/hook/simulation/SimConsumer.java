package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.DeliveryId;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One connection of a consumer: the broker's side of it, and its client. */
final class SimConsumer implements Consumer {
  private static final long PATIENCE_MILLIS = 700;

  /**
   * How a client is set up. It reconnects with the same.
   *
   * @param drops it has jms.selector.reject.action=drop
   */
  record Options(Selector selector, int queueSize, Acks acks, boolean drops, boolean cumulative) {
    boolean checks() {
      return acks == Acks.CHECKING;
    }
  }

  /** How a client acknowledges a batch. */
  enum Acks {
    /** Only once it has processed every member, and so never if one is hidden. */
    WHOLE,
    /** Each member apart. */
    BY_INDEX,
    /** The same, and it says so. */
    DECLARED,
    /** It also applies the selectors to each member itself, and acknowledges only its own. */
    CHECKING
  }

  /**
   * @param waitsForHidden false where Pulsar itself hid them, which is not the plugin's to mend
   * @param unprocessed stored indexes
   */
  record Received(
      StoredEntry entry, BatchView view, int tag, boolean waitsForHidden, BitSet unprocessed) {}

  final Options options;
  final BitSet pendingAcks = new BitSet();
  int permits;

  /** What the plugin has added to the permits, and so never above 0. */
  int lent;

  boolean paused;

  private final SimSubscription subscription;
  private final World world;
  private final int id;
  private final Map<String, String> metadata;
  private final Deque<Received> queue = new ArrayDeque<>();
  private final BitSet chunks = new BitSet();

  SimConsumer(SimSubscription subscription, int id, Options options) {
    this.subscription = subscription;
    this.world = subscription.world;
    this.id = id;
    this.options = options;
    this.metadata = options.selector.settings();
    metadata.put("filterd.checks", "" + options.checks());
    metadata.put("filterd.batchIndexAck", "" + (options.checks() || options.acks == Acks.DECLARED));
    metadata.put("jms.selector.reject.action", options.drops ? "drop" : "reschedule");
  }

  boolean isConnected() {
    return subscription.consumers.contains(this);
  }

  void flow(int more) {
    permits += more;
    subscription.dispatcher().wake();
  }

  /** Does what the plugin's handler on the connection does. */
  void flowFirst(int first) {
    CompletableFuture<Void> release =
        isConnected() ? subscription.filters.beforeFirstRead(subscription, first) : null;
    if (release == null) {
      flow(first);
    } else {
      world.clients.after(250, null, () -> release.complete(null));
      release.thenRunAsync(() -> flow(first), world.clients);
    }
  }

  void receive(StoredEntry entry, BatchView view, int tag, boolean byPlugin) {
    pendingAcks.set(entry.index());
    permits -= view.shown().cardinality();
    queue.add(new Received(entry, view, tag, byPlugin, (BitSet) view.shown().clone()));
    view.shown().stream().forEach(unused -> world.clients.execute(() -> consume(paused ? 0 : 1)));
  }

  /** Processes so many messages from its queue, acknowledges them and returns their permits. */
  void consume(int most) {
    for (int taken = 0; taken < most && !queue.isEmpty() && isConnected(); taken++) {
      Received next = queue.element();
      if (next.unprocessed.cardinality() == 1) {
        queue.remove();
      }
      if (next.entry.chunks() != null) {
        join(next.entry);
      } else {
        process(next);
      }
      flow(1);
    }
  }

  /**
   * Returns the batches that its program has in hand, and may acknowledge on its next connection.
   */
  List<Received> inHand() {
    return queue.stream()
        .filter(each -> each.entry.values().length > 1 && !options.cumulative)
        .limit(5)
        .toList();
  }

  void process(Received received) {
    StoredEntry entry = received.entry;
    BatchView view = received.view;
    int member = received.unprocessed.nextSetBit(0);
    received.unprocessed.clear(member);
    subscription.invariants.processed(entry.index(), 1 << member);
    boolean last = received.unprocessed.isEmpty();
    if (options.checks() && last) {
      settle(entry, StoredEntry.bitmap(view.shown()));
    } else if (last && (view.hidden() == 0 || !received.waitsForHidden)) {
      acknowledge(entry, received.tag, null);
    } else if (options.acks == Acks.BY_INDEX || options.acks == Acks.DECLARED) {
      BitSet hidden = Bits.without(view.members(), view.shown());
      hidden.clear(0, options.cumulative ? member : 0);
      BitSet pending = Bits.either(received.unprocessed, hidden);
      acknowledge(
          entry,
          received.tag,
          pending.isEmpty()
              ? null
              : BitSet.valueOf(new BatchView(view.size(), view.members(), pending).ackSet()));
    }
  }

  private void settle(StoredEntry entry, int members) {
    int others =
        options.checks() && type() == SubType.SHARED
            ? subscription.invariants.kept(entry) & ~options.selector.select(entry) & members
            : 0;
    subscription.invariants.processed(entry.index(), members);
    acknowledge(
        entry, DeliveryId.UNTAGGED, others != 0 ? BitSet.valueOf(new long[] {others}) : null);
    if (others != 0) {

      world.clients.after(
          PATIENCE_MILLIS, null, () -> subscription.handBack(this, List.of(entry.index())));
    }
  }

  /** The set is in its own numbering, or null for the whole entry. */
  private void acknowledge(StoredEntry entry, int tag, BitSet pending) {
    world.trace(
        () -> this + " acknowledges " + entry + (pending != null ? " but for " + pending : ""));
    boolean cumulative = options.cumulative && chunks.isEmpty();
    BitSet acknowledged = subscription.cursor.acknowledged;
    for (int index = acknowledged.nextClearBit(0);
        cumulative && index < entry.first();
        index = acknowledged.nextClearBit(index)) {
      subscription.cursor.delete(index, -1);
    }
    subscription.acknowledge(
        this,
        new AckType(cumulative, false),
        new Ack(subscription.log.position(entry.index()), pending, 0, tag));
  }

  private void join(StoredEntry chunk) {
    chunks.set(chunk.index());
    if (chunk.chunks().size() == StoredEntry.CHUNKS
        && chunk.chunks().stream().allMatch(chunks::get)) {
      chunk.chunks().forEach(chunks::clear);
      chunk.chunks().forEach(index -> settle(subscription.log.get(index), 1));
    } else {
      world.clients.after(PATIENCE_MILLIS, null, () -> giveUpOn(chunk));
    }
  }

  /** It acknowledges what is left of a message that is gone, and hands other chunks back. */
  private void giveUpOn(StoredEntry chunk) {
    if (!chunks.get(chunk.index()) || !isConnected()) {
      return;
    }
    if (chunk.chunks().stream().anyMatch(subscription.cursor.acknowledged::get)) {
      chunks.clear(chunk.index());
      subscription.cursor.delete(chunk.index(), -1);
    } else if (chunk.chunks().size() == StoredEntry.CHUNKS
        && type().acksIndividually()
        && !paused
        && world.chance(2)) {
      List<Integer> held = chunk.chunks().stream().filter(chunks::get).toList();
      held.forEach(chunks::clear);
      held.forEach(index -> subscription.invariants.handedBack(index, -1));
      subscription.handBack(this, held);
    } else {
      world.clients.after(PATIENCE_MILLIS, null, () -> giveUpOn(chunk));
    }
  }

  /** Hands back all that is in its queue. */
  void nackAll() {
    List<Integer> indexes = queue.stream().map(each -> each.entry.index()).toList();
    queue.forEach(
        each ->
            subscription.invariants.handedBack(
                each.entry.index(), StoredEntry.bitmap(each.view.shown())));
    flow(queue.stream().mapToInt(each -> each.unprocessed.cardinality()).sum());
    queue.clear();
    subscription.handBack(this, indexes);
  }

  @Override
  public int hashCode() {
    return id;
  }

  @Override
  public boolean equals(Object other) {
    return this == other;
  }

  @Override
  public String toString() {
    return subscription.name() + "/" + name();
  }

  @Override
  public String name() {
    return "consumer" + id;
  }

  @Override
  public Map<String, String> metadata() {
    return metadata;
  }

  @Override
  public SubType type() {
    return subscription.type();
  }

  @Override
  public boolean readsCompacted() {
    return false;
  }

  @Override
  public int priority() {
    return 0;
  }

  @Override
  public int permits() {
    return permits;
  }

  @Override
  public void addPermits(int more) {
    subscription.dispatcher().requireMonitor();
    world.trace(() -> "the plugin adds " + more + " to the permits of " + this);
    lent += more;
    flow(more);
  }

  @Override
  public int unacknowledged() {
    return pendingAcks.cardinality();
  }

  @Override
  public int messagesPerEntry() {
    return 1;
  }

  @Override
  public boolean mayBeReader() {
    return false;
  }

  @Override
  public boolean intercept() {
    return true;
  }

  @Override
  public boolean has(Position position) {
    return pendingAcks.get(subscription.log.index(position));
  }

  @Override
  public void takeBack(List<Position> positions) {
    subscription.dispatcher().nack(this, positions.stream().map(subscription.log::index).toList());
  }

  @Override
  public void disconnect() {
    subscription.simulation.actions.reconnect(subscription, this);
  }

  @Override
  public void recount() {
    // Its count does not drift.
  }
}
