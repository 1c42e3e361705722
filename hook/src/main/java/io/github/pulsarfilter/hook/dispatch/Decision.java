package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.SharedQueue;
import io.github.pulsarfilter.hook.dispatch.Disposition.Deliver;
import io.github.pulsarfilter.hook.dispatch.Disposition.DeliverAnyway;
import io.github.pulsarfilter.hook.dispatch.Disposition.Drop;
import io.github.pulsarfilter.hook.dispatch.Disposition.HandOver;
import io.github.pulsarfilter.hook.dispatch.Disposition.Park;
import io.github.pulsarfilter.hook.dispatch.Disposition.ParkChunk;
import io.github.pulsarfilter.hook.dispatch.Disposition.Pause;
import io.github.pulsarfilter.hook.dispatch.Disposition.Replay;
import io.github.pulsarfilter.hook.dispatch.Disposition.Reschedule;
import io.github.pulsarfilter.hook.dispatch.Disposition.Skip;
import io.github.pulsarfilter.hook.dispatch.Disposition.Unjudged;
import io.github.pulsarfilter.hook.evaluation.Evaluation;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Unanswered;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.ConsumerRules.Outcome;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.model.Verdict;
import io.github.pulsarfilter.proto.Action;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Chooses what becomes of an entry. It reads no clock, waits for nothing and changes nothing. */
final class Decision {
  static final Disposition DELIVER = new Deliver(false);
  private static final Disposition RESCHEDULE = new Reschedule();

  private static final Undecided CONSUMER_HIDDEN =
      new Undecided(
          Reason.CONSUMER_HIDDEN,
          "a backlog analysis hid the consumer",
          () -> true,
          0,
          CompletableFuture.completedFuture(null));

  private static final Undecided NO_TAKER =
      new Undecided(
          Reason.NO_TAKER,
          "a message that this consumer does not select must stay for another, and only a Shared"
              + " subscription can pass it on; use Shared, or give the consumer"
              + " jms.selector.reject.action=drop",
          () -> false,
          TimeUnit.SECONDS.toNanos(2), // it may expire, or an operator may skip it
          null);

  private Decision() {}

  /** Returns null if the selectors decide. */
  static Disposition withoutAnswer(FilterCall call, SubscriptionState state) {
    EntryFrame frame = call.frame();
    Undecided held = call.isDispatch() ? state.hold.cause() : null;
    if (frame == null || call.subscription().topic().discards(frame, call.position())) {
      // The broker discards these itself, but for one that only we cannot read. Were N held and
      // N+1 delivered, a cumulative acknowledgement would delete N.
      boolean makesHole =
          frame != null
              && call.mayHold()
              && call.snapshot().hasSelector()
              && !call.snapshot().dryRun();
      Undecided cause = held == null && makesHole ? state.holes.obstacleTo(call.position()) : held;
      return cause != null ? new Pause(cause) : DELIVER;
    }
    if (call.mayBlank()) {
      boolean isWithNone = state.handingOver != null || state.parked.hasReleased(call.position());
      if (state.repeats.include(call, isWithNone)
          || (frame.isChunk()
              && (state.chunks.hasDeferred(call) || state.parked.hasChunk(call.position())))) {
        return new Skip();
      } else if (frame.isChunk() && state.parked.awaits(call)) {
        return new ParkChunk();
      } else if (frame.isChunk() && isForDepartedConsumer(call)) {
        return new Replay();
      }
    }
    if (frame.isLaterChunk()) {
      return laterChunk(call, state, held);
    } else if (held != null) {
      return withhold(call, held);
    } else if (call.isDispatch() && call.consumer() == null) {
      return call.snapshot().dryRun() ? DELIVER : withhold(call, CONSUMER_HIDDEN);
    }
    return null;
  }

  /** The broker goes on giving a message's chunks to a consumer that has left, and forgets them. */
  private static boolean isForDepartedConsumer(FilterCall chunk) {
    List<Consumer> consumers = chunk.snapshot().consumers();
    return chunk.consumer() != null
        && !consumers.isEmpty()
        && !consumers.contains(chunk.consumer())
        && chunk.dispatcher().queue() != null;
  }

  /** It follows its first chunk, even one that was rejected before a dry run began. */
  private static Disposition laterChunk(FilterCall chunk, SubscriptionState state, Undecided held) {
    Verdict ofFirst = state.chunks.givenFor(chunk.frame());
    // A Shared dispatcher never replays a chunk without the first, so a hold must not part them.
    if (held != null && (ofFirst == null || chunk.subscription().type() != SubType.SHARED)) {
      return withhold(chunk, held);
    } else if (ofFirst == Verdict.REJECT) {
      return new Drop(chunk.mayBlank() && state.chunks.defers(chunk.frame()));
    } else if (chunk.mayBlank()
        && state.chunks.mayBeAheadOfFirst(chunk)
        && chunk.dispatcher().queue() != null) {
      return new Replay();
    }
    return ofFirst == Verdict.RESCHEDULE ? RESCHEDULE : DELIVER;
  }

  static Disposition withAnswer(FilterCall call, SubscriptionState state, Evaluation evaluation) {
    if (!(evaluation instanceof Judged judged)) {
      return evaluation instanceof Unanswered none ? undecided(call, none.cause()) : DELIVER;
    }
    Undecided blocked = judged.obstacleFor(call.consumer());
    if (blocked != null && !othersGoOn(call, judged, blocked)) {
      return undecided(call, blocked);
    }
    ConsumerRules rules = judged.rules().of(blocked == null ? call.consumer() : null);
    Outcome outcome = judged.outcomeFor(rules);
    Action action =
        actionFor(call, state, blocked == null ? call.consumer() : null, rules, outcome);
    boolean takes = blocked == null && action == Action.ACTION_ACCEPT;
    if (action == Action.ACTION_REJECT) {
      return drop(call, state);
    } else if (blocked == null && !takes && action != Action.ACTION_RESCHEDULE) {
      return undecided(call, NO_TAKER);
    } else if (call.maySteer()) {
      return steer(
          call, state, judged, takes && canSettle(state, outcome), outcome == Outcome.MIXED);
    }
    return takes ? DELIVER : reschedule(call);
  }

  /**
   * The daemon keeps a mixed batch from a consumer that does not check, but that can have a part.
   */
  static Action actionFor(
      FilterCall call,
      SubscriptionState state,
      Consumer consumer,
      ConsumerRules rules,
      Outcome outcome) {
    return outcome == Outcome.MIXED && call.maySteer() && state.exact.mayShare(consumer)
        ? Action.ACTION_ACCEPT
        : rules.actionFor(outcome);
  }

  /** On a queue, a consumer that must wait for its own selector's sake does not stop the others. */
  private static boolean othersGoOn(FilterCall call, Judged judged, Undecided cause) {
    return call.maySteer()
        && mustWait(call, cause)
        && judged.obstacleFor(null) == null
        && call.snapshot().consumers().stream().anyMatch(each -> judged.obstacleFor(each) == null);
  }

  private static Disposition drop(FilterCall call, SubscriptionState state) {
    boolean chunk = call.frame().isChunk() && call.isDispatch();
    boolean defers = chunk && call.settings().isOn(Feature.HOLD) && call.mayBlank();
    boolean wouldPart = chunk && !defers && call.subscription().type() == SubType.SHARED;
    if (call.snapshot().dryRun() || call.frame().hasLongName() || wouldPart) {
      return new DeliverAnyway(Verdict.REJECT);
    }
    Undecided holes = call.mayHold() ? state.holes.obstacleTo(call.position()) : null;
    return holes != null ? new Pause(holes) : new Drop(defers);
  }

  private static Disposition reschedule(FilterCall call) {
    return call.snapshot().dryRun() || call.frame().hasLongName()
        ? new DeliverAnyway(Verdict.RESCHEDULE)
        : RESCHEDULE;
  }

  /**
   * The broker's own RESCHEDULE waits, counts a redelivery, and may pick the same consumer again.
   */
  private static Disposition steer(
      FilterCall call, SubscriptionState state, Judged judged, boolean takes, boolean mixed) {
    // The broker has shared out a read with chunks by its consumers' permits, which must stay.
    boolean fixed = state.handingOver != null || call.entry().isAmongChunks();
    // An entry takes its place in line, or a busy consumer would never get to those that wait.
    if (takes && (fixed || !state.parked.hasEarlier(call.consumer(), call.position()))) {
      return new Deliver(mixed);
    }
    List<Consumer> eligible = new ArrayList<>();
    for (Consumer consumer : judged.rules().candidatesFor(judged.answer())) {
      ConsumerRules rules = judged.rules().of(consumer);
      Outcome outcome = judged.outcomeFor(rules);
      if (actionFor(call, state, consumer, rules, outcome) == Action.ACTION_ACCEPT
          && judged.obstacleFor(consumer) == null
          && canSettle(state, outcome)) {
        eligible.add(consumer);
      }
    }
    Consumer next = fixed || call.frame().isChunk() ? null : firstWithRoom(call, state, eligible);
    if (next != null) {
      return new HandOver(next, eligible.size() > 1);
    } else if (state.parked.hasRoomFor(call.frame())) {
      return new Park(eligible);
    }
    return takes ? new Deliver(mixed) : reschedule(call);
  }

  /** A broker that forgets which members are acknowledged would send a mixed batch for ever. */
  private static boolean canSettle(SubscriptionState state, Outcome outcome) {
    return outcome != Outcome.MIXED || state.broker.keepsAckSets();
  }

  /** As the broker chooses: by priority level, and among equals in turn. */
  private static Consumer firstWithRoom(
      FilterCall call, SubscriptionState state, List<Consumer> eligible) {
    SharedQueue queue = call.dispatcher().queue();
    Consumer best = null;
    for (int i = 0; i < eligible.size(); i++) {
      Consumer consumer = eligible.get(Math.floorMod(state.turn + i, eligible.size()));
      if ((best == null || consumer.priority() < best.priority())
          && queue.roomOf(consumer) > 0
          && !state.parked.hasEarlier(consumer, call.position())) {
        best = consumer;
      }
    }
    return best;
  }

  private static Disposition undecided(FilterCall call, Undecided cause) {
    if (!cause.reason().isFailure()) {
      return new Pause(cause);
    }
    boolean waits = !call.snapshot().dryRun() && (cause == NO_TAKER || mustWait(call, cause));
    return waits ? withhold(call, cause) : new Unjudged(cause, Verdict.ACCEPT);
  }

  /** False if an entry that was not judged can go to this consumer with no harm done. */
  private static boolean mustWait(FilterCall call, Undecided cause) {
    // A client with no admin API can fetch no schema, nor see which models a selector names.
    boolean lacksModel = cause.reason() == Reason.NO_MODEL;
    boolean needsAdmin = call.frame().hasSchema() || lacksModel;
    return call.consumer() != null
        && !call.settings().acceptOnFailure()
        && call.subscription().topic().isPersistent()
        && (call.snapshot().hasSelector() || Keys.selects(call.consumer().metadata()))
        && (!Keys.checks(call.consumer().metadata(), needsAdmin)
            || Keys.comparesModels(call.consumer().metadata(), lacksModel));
  }

  private static Disposition withhold(FilterCall call, Undecided cause) {
    if (call.mayHold()) {
      return new Pause(cause);
    }
    // Elsewhere a cumulative acknowledgement would swallow a rescheduled entry.
    boolean later = call.subscription().type().acksIndividually() && !call.frame().hasLongName();
    return new Unjudged(cause, later ? Verdict.RESCHEDULE : Verdict.ACCEPT);
  }
}
