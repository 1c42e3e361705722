package io.github.pulsarfilter.hook.sweep;

import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.TopicAnswers.Cost;
import io.github.pulsarfilter.hook.matches.MatchRecord;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.permits.Permits;
import io.github.pulsarfilter.hook.permits.Permits.PauseReason;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * One subscription's progress through a sweep. It settles each judged window: final drops are
 * acknowledged, so that the dispatcher never reads them, and the rest become ready. It also paces
 * the dispatcher to the ready entries, or that would overtake the sweep and read everything again.
 */
public final class SweepFollower {
  /** The backlog from which one bulk request beats a round trip for each entry. */
  static final int BACKLOG_TO_SAVE_CALLS = 16;

  /** The backlog from which skipping reads pays even when the answers are known. */
  private static final int BACKLOG_TO_SAVE_READS = 256;

  /** No pause lasts longer, so neither redeliveries nor a slow sweep's entries are held up. */
  private static final int MAX_PAUSE_TICKS = 4;

  /**
   * Where nothing is skipped, to be further ahead only lets entries age out of the broker's cache.
   */
  private static final int ENOUGH_READY = 200;

  /** After this long with no progress, as with a stopped consumer, its windows are let go. */
  private static final int MAX_IDLE_TICKS = 20;

  private final Subscription subscription;
  private final Sweep sweep; // null if the topic cannot be swept
  private final Permits permits;

  private final DropsAhead drops;
  private final Runnable queueSettling;
  private final Function<Map<String, String>, MatchRecord> records;

  private final Deque<Position> ready = new ArrayDeque<>();
  private Run run;
  private volatile boolean following;
  private volatile boolean waitsForConsumers;
  private Position furthestOffered = Position.START;
  private Position seenInCache;
  private Position pausedAt; // or null
  private volatile boolean joinedInPause;

  private int pausedTicks;
  private int idleTicks;
  private boolean sweepIsSlow;

  /** A consumer's first permits, which wait for the first ready entries; or null. */
  private Withheld withheld;

  private record Withheld(int permits, CompletableFuture<Void> release) {}

  /**
   * @param records gives the one for some properties, if its misses are final; or null
   * @param owner runs tasks under the subscription's lock, on the sweep's thread
   */
  public SweepFollower(
      Subscription subscription,
      Sweep sweep,
      Permits permits,
      DropsAhead drops,
      Function<Map<String, String>, MatchRecord> records,
      Executor owner) {
    this.records = records;
    this.subscription = subscription;
    this.sweep = sweep;
    this.permits = permits;

    this.drops = drops;
    this.queueSettling = Scheduler.coalesced(owner, this::settle);
  }

  public boolean isIdle() {
    return !following;
  }

  /** Whether the sweep, and not a consumer, sets its pace. Any thread may ask. */
  public boolean waitsForSweep() {
    return following && !waitsForConsumers;
  }

  /** Starts before the dispatcher does, for a first consumer whose permits wait for the release. */
  public void lead(SubscriptionRules rules, int firstPermits, CompletableFuture<Void> release) {
    if (release.isDone() || !rules.stand() || !rules.allowSweeping() || !sweep.isUsable()) {
      release.complete(null);
      return;
    }
    furthestOffered = subscription.cursor().markDeletePosition();
    restart(rules, furthestOffered.plus(1));
    run.room = firstPermits;
    withheld = new Withheld(firstPermits, release);
    follow();
  }

  private void restart(SubscriptionRules rules, Position next) {
    stop();
    ready.clear();
    run = new Run(rules, next, () -> records.apply(rules.snapshot.properties()), queueSettling);
  }

  private void follow() {
    following = true;
    idleTicks = 0;
    run.upcoming = List.of();
    sweep.runs.add(run);
    sweep.wake.run();
  }

  /** Call for each entry that is dispatched with an answer. */
  public void offered(FilterCall call, Judged judged) {
    if (sweep == null) {
      return;
    }
    Position readPosition = subscription.cursor().readPosition();
    boolean rewound = !furthestOffered.isBefore(readPosition);
    if (!rewound && !furthestOffered.isBefore(call.position())) {
      return; // a redelivery
    }
    furthestOffered = call.position();
    Position next = furthestOffered.plus(1);
    idleTicks = 0;
    if (rewound || run == null || run.rules != judged.rules()) {
      restart(judged.rules(), next);
    }
    while (!ready.isEmpty() && ready.peek().isBefore(next)) {
      ready.remove();
    }
    run.unsettled = run.unsettled.max(next);
    run.offered = furthestOffered;
    if (!following && isWorthSweeping(call, judged.cost(), readPosition)) {
      run.room = Math.max(run.room, permits.total(run.rules.snapshot.consumers()));
      follow();
    }
    if (following) {
      pace(call, readPosition);
    }
  }

  private boolean isWorthSweeping(FilterCall call, Cost cost, Position readPosition) {
    long backlog = run.unsettled.distanceTo(sweep.ledgers.last());
    return backlog >= (cost == Cost.WHOLE ? BACKLOG_TO_SAVE_CALLS : BACKLOG_TO_SAVE_READS)
        && run.rules.allowSweeping()
        && sweep.isUsable()
        && !call.dispatcher().throttlesDrops()
        && !(cost == Cost.NONE && readsFromCache(readPosition));
  }

  /** If so, and its answers cost no call either, a sweep has nothing to save it. */
  private boolean readsFromCache(Position readPosition) {
    if (!readPosition.equals(seenInCache) && sweep.ledgers.isCached(readPosition)) {
      seenInCache = readPosition;
    }
    return readPosition.equals(seenInCache);
  }

  private void pace(FilterCall call, Position readPosition) {
    boolean paced =
        !sweepIsSlow
            && !call.entry().isAmongChunks()
            && call.dispatcher().limitNextRead(ready.size());
    boolean caughtUp = ready.isEmpty() && !run.unsettled.isBefore(readPosition);
    if (paced && caughtUp && call.dispatcher().stopReading(true)) {
      if (pausedAt == null) {
        joinedInPause = false;
      }
      permits.pause(PauseReason.SWEEP);
      pausedAt = pausedAt != null ? pausedAt : readPosition;
      pausedTicks = 0;
    }
    if (waitsForConsumers && hasRoom()) {
      waitsForConsumers = false;
      queueSettling.run();
    }
    if (caughtUp) {
      sweep.wake.run();
    }
  }

  /** A stopped consumer's backlog is not settled early, and the holes in the cursor stay few. */
  private boolean hasRoom() {
    if (run.readsEverything && ready.size() >= ENOUGH_READY) {
      return false;
    }
    long wanted =
        permits.total(run.rules.snapshot.consumers())
            + (withheld != null && !withheld.release.isDone() ? withheld.permits : 0);
    run.room = Math.max(run.room, wanted);
    return ready.size() < wanted;
  }

  /** Settles the stretches that have been judged, in order, as far as the consumers have room. */
  private void settle() {
    if (!following) {
      return;
    }
    List<Stretch> upcoming = run.upcoming;
    // Under a dispatch rate that counts drops, the dispatcher must read them all itself.
    if (upcoming == null
        || !run.rules.stand()
        || !sweep.isUsable()
        || subscription.dispatcher().throttlesDrops()) {
      stop();
      return;
    }
    for (Stretch stretch : upcoming) {
      if (run.unsettled.isBefore(stretch.end())) {
        waitsForConsumers = !hasRoom();
        if (waitsForConsumers
            || (stretch.window() != null && !stretch.window().isAnsweredFor(run.rules))) {
          return;
        }
        List<Position> kept = drops.drop(run, stretch);
        if (kept == null) {
          sweep.wake.run();
          return;
        }
        makeReady(kept, stretch.end());
      }
    }
  }

  private void makeReady(List<Position> kept, Position end) {
    idleTicks = 0;
    sweepIsSlow = false;

    ready.addAll(kept);

    run.unsettled = end;
    sweep.wake.run();
    if (!ready.isEmpty()) {
      resume(ready.size());
    }
  }

  private void resume(int entries) {
    subscription.dispatcher().limitNextRead(entries);
    permits.resume(PauseReason.SWEEP);
    if (withheld != null) {
      withheld.release.complete(null);
      withheld = null;
    }
    if (replaysFrom() != null) {
      replayWhatWasRead();
    }
    pausedAt = null;
  }

  /** Any thread may call. One that joins and leaves again shows in no snapshot. */
  public void consumerJoined() {
    joinedInPause = true;
  }

  /** Returns from where entries are replayed at the end of this pause, or null if none are. */
  public Position replaysFrom() {
    return pausedAt != null
            && (joinedInPause || !run.rules.snapshot.isCurrent())
            && subscription.dispatcher().queue() != null
        ? pausedAt
        : null;
  }

  /**
   * During a pause one consumer sends new permits, which starts a read, and then leaves. A Shared
   * dispatcher now finds no permits, and forgets the read if it holds chunks.
   */
  private void replayWhatWasRead() {
    Cursor cursor = subscription.cursor();
    Position last = sweep.ledgers.last();
    Position next = sweep.ledgers.firstFrom(pausedAt, last);
    for (;
        next != null && next.isBefore(cursor.readPosition());
        next = sweep.ledgers.firstFrom(next.plus(1), last)) {
      if (!cursor.isAcknowledged(next) && !subscription.dispatcher().isWithAConsumer(next)) {
        subscription.dispatcher().replay(next);
      }
    }
  }

  /** Leaves the dispatcher to itself. */
  private void stop() {
    if (following) {
      resume(Integer.MAX_VALUE); // first, so that a tick tries again if it fails
      following = false;
      sweep.runs.remove(run);
      run.upcoming = null;
    }
  }

  public void tick() {
    if (following && pausedAt != null && ++pausedTicks > MAX_PAUSE_TICKS) {
      sweepIsSlow = idleTicks >= MAX_PAUSE_TICKS;
      resume(sweepIsSlow ? Integer.MAX_VALUE : 1);
    }
    if (following && ++idleTicks > MAX_IDLE_TICKS) {
      stop();
    } else if (following) {
      sweep.wake.run();
    }
  }
}
