package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.ConsumerCommands;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Outgoing;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.PositionSet;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * What one subscription's consumers have been sent, for as long as its topic is loaded. Its monitor
 * guards all of that, since dispatches and acknowledgements come on different threads. No batch is
 * opened under it.
 */
public final class SentBatches implements ConsumerCommands.Translator {
  private record Connected(Recipient recipient, HiddenMembers hidden) {}

  private final Subscription subscription;
  private final Broker broker;
  private final Map<Consumer, Connected> consumers = new HashMap<>();
  private final Recording recording;
  private final Numbering numbering;
  private long sentWhileWatched;
  private boolean missedSends;
  private final PositionSet lateAcks = new PositionSet();

  /** The store is null for a subscription that is not durable. */
  SentBatches(Subscription subscription, Broker broker, StoredRecords store) {
    this.subscription = subscription;
    this.broker = broker;
    Cursor cursor = subscription.cursor();
    Position before =
        store != null && store.open(subscription.name())
            ? cursor.lastBeforeLoad()
            : cursor.lastStored();
    recording = new Recording(store, subscription.name(), broker.clock());
    if (store == null) {
      recording.store(RepackRecord.EMPTY); // its last connection may have had any form
    }
    RepackRecord record = recording.record();
    numbering =
        record != null
            ? new Numbering(record, before, before)
            : new Numbering(RepackRecord.EMPTY, before, Position.START);
  }

  /** Whether every batch that is sent must be seen, even with no selector. */
  synchronized boolean needsWatching() {
    return isGuarded() || numbering.hasBatches();
  }

  /** Whether consumers may hold repacked batches. */
  synchronized boolean isGuarded() {
    return recording.record() != null;
  }

  /** Call when a filter starts to see the subscription's entries. */
  public synchronized void watch() {
    missedSends = true;
    if (subscription.messagesSent() != sentWhileWatched) {
      numbering.mayHaveSentWhole(subscription.cursor().lastStored());
    }
  }

  /** Call when it stops, with no consumer connected. */
  public synchronized void unwatch() {
    sentWhileWatched = subscription.messagesSent();
  }

  synchronized void follow(String selectors, String language) {
    numbering.follow(selectors, language);
  }

  private Connected connected(Consumer consumer) {
    Connected known = consumers.get(consumer);
    if (known == null) {
      if (consumers.keySet().stream().noneMatch(subscription.consumers()::contains)) {
        consumers.clear();
        numbering.mayHaveRewound();
      }
      known = new Connected(Recipient.of(consumer, subscription), new HiddenMembers());
      consumers.put(consumer, known);
    }
    return known;
  }

  /**
   * Returns the batches of which a part has been acknowledged, since the last call, by a consumer
   * that no longer had them.
   */
  public synchronized List<Position> takeLateAcks() {
    return lateAcks.drain();
  }

  synchronized boolean isRecorded() {
    return recording.hasStored(numbering.record);
  }

  synchronized boolean hasRoomForRecord() {
    return !recording.isRefused();
  }

  /** Returns the write that stores the record, or null if there is no room for it. */
  synchronized CompletableFuture<Void> record() {
    return recording.store(numbering.record);
  }

  synchronized BatchView choose(Consumer consumer, Selection batch, boolean isRecorded) {
    if (missedSends) { // the broker counts a send only once it is written
      missedSends = false;
      numbering.mayHaveSentWhole(batch.position().plus(-1));
    }
    return numbering.choose(connected(consumer).recipient, batch, isRecorded);
  }

  synchronized BatchView unrepacked(Selection batch) {
    return numbering.unrepacked(batch);
  }

  /** Returns how to send it. The copy is null for the stored bytes. */
  synchronized Outgoing sending(
      Consumer consumer, Selection batch, BatchView view, byte[] copy, boolean mayTag) {
    Connected to = connected(consumer);
    SentBatch sent = numbering.sending(to.recipient, batch, view, mayTag);
    if (numbering.record.resumers() != null) {
      storeChanges(); // a whole batch waits for no record, and the next broker must know of it too
    }
    if (view.hidden() > 0
        && to.recipient.kind() == Recipient.Kind.PLAIN
        && subscription.cursor().isDurable()
        && !numbering.hasSoughtInto(batch.position(), to.recipient)) {
      to.hidden.sending(batch.position(), sent, broker.clock().nanos());
    }
    boolean shared = numbering.isShared(batch.position(), to.recipient);
    return new Outgoing(view, copy, sent.maxRedeliveries(shared), sent.latestTag);
  }

  /** The broker does this later, so for a batch that is not sent yet it would hit that delivery. */
  private void takeBack(Consumer consumer, Recipient its, List<Position> positions) {
    forEachSent(its, positions, sent -> sent.wasTakenBack = true);
    List<Position> delivered =
        positions.stream()
            .filter(each -> numbering.find(each, its) != null || consumer.has(each))
            .toList();
    if (!delivered.isEmpty()) {
      consumer.takeBack(delivered);
    }
  }

  @Override
  public synchronized void handingBack(Consumer consumer, List<Position> positions) {
    if (consumer.type().acksIndividually()) {
      forEachSent(
          connected(consumer).recipient,
          (positions.isEmpty() ? numbering.positions() : positions)
              .stream().filter(consumer::has).toList(),
          SentBatch::handingBack);
    }
  }

  private void forEachSent(
      Recipient to, List<Position> positions, java.util.function.Consumer<SentBatch> action) {
    positions.stream()
        .map(position -> numbering.find(position, to))
        .filter(Objects::nonNull)
        .forEach(action);
  }

  /** Call after {@link #sending}, where the cursor cannot note that the others are dropped. */
  synchronized void keepOnly(Consumer consumer, Position position, BitSet members) {
    SentBatch sent = numbering.find(position, connected(consumer).recipient);
    if (sent != null) {
      sent.kept = members;
    }
  }

  @Override
  public synchronized List<Ack> acknowledge(Consumer consumer, AckType type, List<Ack> acks) {
    Connected from = connected(consumer);
    List<Ack> translated = new ArrayList<>(acks.size());
    // The broker would count a member again for each id of its batch in one command.
    Map<Position, Ack> merged = new LinkedHashMap<>();
    List<Position> shared = new ArrayList<>();
    for (Ack seen : acks) {
      from.hidden.saw(
          type,
          seen,
          from.recipient.kind() == Recipient.Kind.PLAIN && !seen.isWhole() && isGuarded()
              ? numbering.find(seen.position(), from.recipient)
              : null);
      Ack ack = numbering.wholeIfFinished(from.recipient, type, seen);
      Ack earlier = merged.get(ack.position());
      Ack own =
          earlier != null && earlier.isWhole()
              ? earlier
              : translate(consumer, from.recipient, type, ack, earlier);
      if (own == null && type.transactional() && (ack.isWhole() || ack.size() > 0)) {
        refuse(consumer, from.recipient, ack);
        return null;
      } else if (own != null && type.isPlain()) {
        merged.put(ack.position(), own);
        if (!own.isWhole() && consumer.type() == SubType.SHARED && !consumer.has(ack.position())) {
          lateAcks.add(ack.position());
        }
      } else if (own != null) {
        translated.add(own);
      }
      if (type.isPlain() && ack.isWhole() && own != null && own.isWhole()) {
        numbering.forget(ack.position());
      } else if (type.isPlain() && ack.isWhole() && !numbering.isSuperseded(from.recipient, ack)) {
        shared.add(ack.position());
      }
    }
    if (!shared.isEmpty()) {
      takeBack(consumer, from.recipient, shared);
    }
    if (type.transactional()) { // if these come again, the transaction was aborted
      forEachSent(
          from.recipient, translated.stream().map(Ack::position).toList(), SentBatch::handingBack);
    }
    // The cursor would ignore an ack set, but a broker with transactions would hide its members.
    boolean setsServe =
        broker.keepsAckSets() || from.recipient.kind() != Recipient.Kind.PLAIN || !isGuarded();
    merged.values().stream().filter(ack -> setsServe || ack.isWhole()).forEach(translated::add);
    return translated;
  }

  private Ack translate(Consumer consumer, Recipient from, AckType type, Ack ack, Ack earlier) {
    if (ack.isWhole() && !from.shares()) {
      return ack;
    }
    if (!ack.isWhole()) {
      numbering.sawAckSet(from, type);
      // Even before a batch is repacked, since the next broker must not repack this one.
      if (isGuarded()
          || (type.cumulative()
              && numbering.record.acksParts()
              && subscription.isFiltered(consumer))) {
        recording.store(numbering.record);
      }
    }
    BitSet ackSet = earlier != null ? earlier.pending() : ackSetOf(ack.position(), from);
    Ack own =
        isGuarded() || ack.isTagged()
            ? numbering.translate(from, type, ack, ackSet, () -> consumer.has(ack.position()))
            : Numbering.finishing(type, ack, ackSet);
    if (own == null && !subscription.cursor().isAcknowledged(ack.position())) {
      Metrics.UNPLACED_ACKS.inc();
    }
    return own;
  }

  /** Returns null if no member is known to be acknowledged or dropped. */
  private BitSet ackSetOf(Position position, Recipient from) {
    long[] words = subscription.cursor().ackSet(position);
    SentBatch sent = words == null ? numbering.find(position, from) : null;
    return words != null ? BitSet.valueOf(words) : sent != null ? sent.kept : null;
  }

  /** Has the batch come again in a form whose acknowledgements can be placed, unless it has one. */
  private void refuse(Consumer consumer, Recipient from, Ack ack) {
    SentBatch sent = numbering.find(ack.position(), from);
    if (ack.isWhole()) {
      takeBack(consumer, from, List.of(ack.position()));
    } else if (sent != null && !sent.isKnownBySize()) {
      sent.mustShowAll = false;
      consumer.disconnect(); // each such batch that it has would fail a transaction
    }
  }

  private void storeChanges() {
    if (isGuarded()) {
      recording.store(numbering.record);
    }
  }

  @Override
  public synchronized boolean seek(
      Consumer consumer, Position position, int index, int size, boolean resumes) {
    Recipient from = connected(consumer).recipient;
    boolean plain = from.kind() == Recipient.Kind.PLAIN;
    if (plain && resumes) {
      numbering.resumerSought(from);
      if (subscription.isFiltered(consumer)) {
        // Even before a batch is repacked, since the next broker may be the first to repack.
        recording.store(numbering.record);
      }
    }
    if (plain && index >= 0) {
      numbering.record =
          numbering.record.withSeek(
              new RepackRecord.Seek(RepackRecord.digest(from.name()), position, index, size));
    } else if (numbering.record.seek() != null) {
      numbering.record = numbering.record.withSeek(RepackRecord.Seek.ELSEWHERE);
    }
    storeChanges();
    return from.hasStoredIds() || !isGuarded();
  }

  public synchronized boolean isFilteredReader(Consumer consumer) {
    return connected(consumer).recipient.kind() == Recipient.Kind.READER
        && subscription.isFiltered(consumer);
  }

  /** Runs on the scheduler's thread. */
  synchronized void tick() {
    Cursor cursor = subscription.cursor();
    List<Consumer> connected = subscription.consumers();
    consumers.keySet().retainAll(new HashSet<>(connected));
    lateAcks.removeUpTo(cursor.markDeletePosition());
    numbering.prune(cursor::isAcknowledged);
    consumers.forEach(this::sendAgainIfStuck);
    consumers.keySet().forEach(Consumer::recount);
    if (isGuarded()
        && cursor.isDurable()
        && !connected.isEmpty()
        && !cursor.markDeletePosition().isBefore(numbering.furthestRepacked())
        && connected.stream().noneMatch(subscription::isFiltered)) {
      recording.remove();
    }
  }

  private void sendAgainIfStuck(Consumer consumer, Connected its) {
    List<Position> stuck =
        its.hidden.takeStuck(
            broker.clock().nanos(),
            numbering.record.acksParts(),
            subscription.cursor()::isAcknowledged);
    if (stuck.isEmpty()) {
      return;
    }
    numbering.record = numbering.record.withAcksParts(false);
    storeChanges();
    if (consumer.type().acksIndividually()) {
      takeBack(consumer, its.recipient, stuck);
    } else {
      consumer.disconnect();
    }
  }
}
