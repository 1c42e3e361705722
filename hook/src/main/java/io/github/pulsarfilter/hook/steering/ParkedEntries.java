package io.github.pulsarfilter.hook.steering;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Dispatcher;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.SharedQueue;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.PositionSet;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.steering.ParkedChunks.ChunkedMessage;
import io.github.pulsarfilter.hook.steering.Screening.Screened;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * What a Shared queue has set aside: entries that no consumer could take, and mixed batches between
 * two consumers. It has the dispatcher replay each when a consumer can take it.
 */
public final class ParkedEntries {
  /** The dispatcher replays before it reads on, so new entries get a turn after this many. */
  private static final int MAX_REPLAYS = 500;

  private static final long MAX_POLL_MILLIS = 32;
  private static final int MAX_SCREENINGS = 3;

  private final Subscription subscription;
  private final Broker broker;
  private final Executor owner;
  private final Screening screening;
  private final ParkedChunks chunks = new ParkedChunks();
  private final MixedBatches mixed;
  private ParkedPositions<Consumer> parked;
  private SubscriptionSnapshot snapshot;

  /** What the parked entries were judged by, or null if all are stale. */
  private SubscriptionRules judgedBy;

  /**
   * When the last consumer leaves, the broker rewinds and comes to the parked entries by itself,
   * and we cannot tell whether it has. Only those before this position are known to be left to us.
   */
  private Position passed = Position.START;

  private boolean polling;
  private int screenings;

  /** Those that have gone back to the dispatcher, and have not been offered yet. */
  private final PositionSet released = new PositionSet();

  /** Those that no consumer selects, by the rules that stand. */
  private final PositionSet unwanted = new PositionSet();

  /** The owner runs tasks under the subscription's lock. */
  public ParkedEntries(
      Subscription subscription, Broker broker, Screening screening, Executor owner) {
    this.screening = screening;
    this.subscription = subscription;
    this.broker = broker;
    this.owner = owner;
    this.parked = new ParkedPositions<>(broker.rescheduleDelayMillis());
    this.mixed = new MixedBatches(subscription);
  }

  public long bytes() {
    return parked.bytes() + mixed.bytes() + chunks.bytes() + unwanted.bytes();
  }

  public boolean isIdle() {
    return parked.isEmpty() && chunks.isEmpty() && mixed.isEmpty();
  }

  public boolean contains(Position position) {
    return parked.contains(position) || chunks.contains(position);
  }

  /** Whether an entry comes straight from here, and so is with no consumer. */
  public boolean hasReleased(Position position) {
    return !released.isEmpty() && released.contains(position);
  }

  /** Whether entries are set aside, each of which keeps a hole open. */
  public boolean hasParked() {
    return !parked.isEmpty();
  }

  public boolean hasUnwanted() {
    return hasParked() && !unwanted.isEmpty();
  }

  public boolean isJudgingAgain() {
    return hasParked() && (parked.hasStale() || !released.isEmpty());
  }

  /** A message's chunks leave together, so one that the broker comes to by itself stays. */
  public boolean hasChunk(Position position) {
    return chunks.contains(position);
  }

  /** Whether an earlier entry is waiting for this consumer. */
  public boolean hasEarlier(Consumer consumer, Position position) {
    return parked.hasEarlier(consumer, position);
  }

  public boolean hasRoomFor(EntryFrame frame) {
    return !parked.isFull() && (!frame.isChunk() || chunks.hasRoomFor(frame));
  }

  /** Whether a chunk's message is being parked. */
  public boolean awaits(FilterCall chunk) {
    return chunks.awaits(chunk);
  }

  /** Call when the consumers or the properties have changed. */
  public void follow(SubscriptionSnapshot current) {
    snapshot = current;
    passed = Position.START;
    judgeAgain();
    SharedQueue queue = subscription.dispatcher().queue();
    if (queue == null || current.consumers().isEmpty()) { // the broker will rewind
      parked = new ParkedPositions<>(broker.rescheduleDelayMillis());
      chunks.firsts().forEach(chunks::take);
      mixed.clear();
      released.drain();
    } else if (broker.settings().isOn(Feature.HOLD) || broker.settings().isOn(Feature.STEERING)) {
      // A later chunk that has no consumer would be replayed for ever.
      queue.reassignChunks(
          consumer -> current.consumers().contains(consumer) ? consumer : roomiest(queue));
    }
  }

  /** Chunks that wait for a consumer with no room keep the dispatcher from reading on. */
  private Consumer roomiest(SharedQueue queue) {
    return Collections.max(snapshot.consumers(), Comparator.comparingInt(queue::roomOf));
  }

  /**
   * Call for a chunk that will be offered again. The broker forgets a message's consumer at the
   * last chunk, and then replays any other than the first for ever, and reads nothing else.
   */
  public void keepAssigned(FilterCall call) {
    SharedQueue queue =
        call.frame().isChunk() && call.mayBlank() ? call.dispatcher().queue() : null;
    Consumer consumer = call.consumer();
    if (queue != null && (consumer != null || call.frame().isLastChunk())) {
      boolean connected = consumer != null && snapshot.consumers().contains(consumer);
      queue.assignChunks(call.frame().uuid(), connected ? consumer : roomiest(queue));
    }
  }

  public void skipped(FilterCall call) {
    if (hasChunk(call.position())) {
      keepAssigned(call);
    }
  }

  /** Lets go of an entry that the dispatcher has come to. */
  public void offered(FilterCall call) {
    passed = passed.max(call.position());
    mixed.offered(call);
    parked.remove(call.position());
    released.remove(call.position());
    unwanted.remove(call.position());
  }

  /** Notes a mixed batch, or with no answer any entry, that goes to the consumer in the call. */
  public void sendingMixed(FilterCall call, Judged judged) {
    mixed.sending(call, judged);
  }

  public void parkLaterChunk(FilterCall chunk) {
    chunks.add(chunk);
  }

  /** Keeps an entry until one of its eligible consumers, if it has any, has room. */
  public void park(FilterCall call, List<Consumer> eligible, Judged judged) {
    parkingBy(judged.rules());
    Position position = call.position();
    if (call.frame().isChunk()) {
      chunks.begin(call, judged.nowMillis(), () -> add(position, eligible, judged));
    } else {
      add(position, eligible, judged);
    }
  }

  private void parkingBy(SubscriptionRules rules) {
    if (judgedBy != rules) {
      judgeAgain();
      judgedBy = rules;
    }
  }

  private void add(Position position, List<Consumer> eligible, Judged judged) {
    if (judgedBy != judged.rules()) {
      parked.addStale(position);
      return;
    }
    long now = judged.nowMillis();
    long soonest = now + broker.rescheduleDelayMillis();
    if (!eligible.isEmpty()) {
      parked.addFor(position, eligible);
      pollSoon(1);
    } else {
      unwanted.add(position);
    }
    if (!judgedBy.areCacheable()) { // a consumer that has room may want it later
      parked.addUnwanted(position, now, soonest);
    } else if (eligible.isEmpty()) {
      long expiry = judgedBy.applyTtl() ? judged.answer().nextExpiry(now) : 0;
      parked.addUnwanted(position, now, expiry > 0 ? Math.max(soonest, expiry) : 0);
    }
  }

  public void judgeAgain() {
    judgedBy = null;
    parked.makeAllStale();
    unwanted.removeUpTo(new Position(Long.MAX_VALUE, 0));
  }

  /**
   * Call when members of a batch have been acknowledged, since the rest may now be judged
   * otherwise.
   */
  public void judgeAgain(Position position) {
    if (parked.contains(position)) {
      parked.remove(position);
      unwanted.remove(position);
      parked.addStale(position);
    }
  }

  public void tick(boolean daemonIsAnswering) {
    if (isIdle()) {
      return;
    }
    // While the daemon is away, a replay would be held or go to a consumer unfiltered.
    if (judgedBy != null && judgedBy.areSuperseded() && daemonIsAnswering) {
      judgeAgain();
    }
    Cursor cursor = subscription.cursor();
    parked.removeUpTo(cursor.markDeletePosition());
    released.removeUpTo(cursor.markDeletePosition());
    unwanted.removeUpTo(cursor.markDeletePosition());
    mixed.moveOn();
    chunks.parkOverdue(broker.clock().millis());
    // What is left of a message that a seek or the topic's TTL has cut goes to a consumer to
    // discard.
    Dispatcher dispatcher = subscription.dispatcher();
    for (Position first : chunks.firsts()) {
      if (cursor.isAcknowledged(first) && replay(dispatcher, first, null)) {
        dispatcher.wake();
      }
    }
    poll(MAX_POLL_MILLIS);
  }

  /** Nothing tells a filter of new permits, so it looks often while that finds something. */
  private void pollSoon(long millis) {
    if (!polling && millis <= MAX_POLL_MILLIS) {
      polling = true;
      Runnable poll =
          () -> {
            polling = false;
            poll(millis);
          };
      broker.scheduler().after(millis, () -> owner.execute(poll));
    }
  }

  private void poll(long waited) {
    if (!parked.isEmpty() && snapshot.isCurrent()) {
      pollSoon(release(subscription.dispatcher()) ? 1 : 2 * waited);
    }
  }

  /** Returns whether any entry went back to the dispatcher. */
  private boolean release(Dispatcher dispatcher) {
    SharedQueue queue = dispatcher.queue();
    long waiting = queue.replaysWaiting();
    if (waiting >= MAX_REPLAYS || queue.isBlocked()) {
      return false;
    }
    boolean any = false;
    for (Consumer consumer : snapshot.consumers()) {
      if (!parked.hasLineFor(consumer)) {
        continue;
      }
      int batchSize = Math.max(1, consumer.messagesPerEntry());
      long room = Math.min(MAX_REPLAYS, (queue.roomOf(consumer) + batchSize - 1L) / batchSize);
      for (room -= waiting;
          room > 0 && replay(dispatcher, parked.takeFor(consumer), consumer);
          room--) {
        any = true;
      }
    }
    if (parked.hasStale() && dispatcher.stopReading(false)) {
      passed = subscription.cursor().readPosition();
      dispatcher.wake();
    }
    long now = broker.clock().millis();
    if (waiting == 0 && !parked.hasScreened()) {
      screenMore(now);
    }
    int room = waiting == 0 ? MAX_REPLAYS : 0;
    while (room-- > 0 && replay(dispatcher, parked.takeToJudgeAgain(now, passed), null)) {
      any = true;
    }
    if (any) {
      // The replay may use up the permits, and a read that then ends among chunks is forgotten.
      dispatcher.stopReading(false);
      dispatcher.wake();
    }
    return any;
  }

  private void screenMore(long nowMillis) {
    for (int begun = 0; screenings < MAX_SCREENINGS && begun < MAX_REPLAYS; begun++) {
      List<Position> positions = parked.beginScreening(nowMillis, passed, Window.MAX_ENTRIES);
      if (positions.isEmpty()) {
        return;
      }
      CompletableFuture<Screened> result = screening.screen(snapshot, positions);
      if (result.isDone()) {
        screened(positions, result.join());
      } else {
        screenings++;
        result.thenAcceptAsync(
            answers -> {
              screenings--;
              screened(positions, answers);
              poll(MAX_POLL_MILLIS);
            },
            owner);
      }
    }
  }

  /** The answers are null if there are none. */
  private void screened(List<Position> positions, Screened answers) {
    boolean stand =
        answers != null && answers.rules().snapshot == snapshot && answers.rules().stand();
    long now = broker.clock().millis();
    if (stand) {
      parkingBy(answers.rules());
    }
    for (Position position : positions) {
      if (!parked.endScreening(position)) {
        continue;
      }
      boolean isAnswered = stand && position.isBefore(answers.window().end());
      Judged unwanted = isAnswered ? answers.ifUnwanted(position, now) : null;
      if (unwanted != null) {
        add(position, List.of(), unwanted);
      } else if (isAnswered || answers == null) {
        parked.addToReplay(position);
      } else {
        parked.addToScreen(position);
      }
    }
  }

  /** Returns false if there is no position. */
  private boolean replay(Dispatcher dispatcher, Position position, Consumer consumer) {
    ChunkedMessage message = position != null ? chunks.take(position) : null;
    List<Position> all =
        message != null ? message.chunks.drain() : Stream.ofNullable(position).toList();
    if (message != null) {
      SharedQueue queue = dispatcher.queue();
      boolean gone = all.stream().allMatch(subscription.cursor()::isAcknowledged);
      queue.assignChunks(message.uuid, gone ? null : consumer != null ? consumer : roomiest(queue));
    }
    all.forEach(dispatcher::replay);
    all.forEach(released::add);
    return position != null;
  }
}
