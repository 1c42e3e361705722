package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.dispatch.Disposition.DeliverAnyway;
import io.github.pulsarfilter.hook.dispatch.Disposition.Drop;
import io.github.pulsarfilter.hook.dispatch.Disposition.HandOver;
import io.github.pulsarfilter.hook.dispatch.Disposition.Park;
import io.github.pulsarfilter.hook.dispatch.Disposition.Pause;
import io.github.pulsarfilter.hook.dispatch.Disposition.Unjudged;
import io.github.pulsarfilter.hook.evaluation.Evaluation;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.ConsumerRules.Outcome;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Counts.Count;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.model.Verdict;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import io.github.pulsarfilter.proto.Action;

/** Counts and logs what becomes of one subscription's entries. */
final class Reporter {
  private static final double HOLES_TO_WARN_OF = 0.8;

  private final SubscriptionState state;
  private final SubscriptionMetrics metrics;
  private final SubscriptionLog log;

  Reporter(SubscriptionState state, SubscriptionMetrics metrics, SubscriptionLog log) {
    this.state = state;
    this.metrics = metrics;
    this.log = log;
  }

  /** Returns null for an entry that is undecided, or that the plugin takes over. */
  static Verdict counted(Disposition disposition) {
    if (disposition instanceof DeliverAnyway anyway) {
      return anyway.counted();
    }
    return disposition instanceof Unjudged ? null : disposition.verdict();
  }

  /** The evaluation is null if none was needed. */
  void report(FilterCall call, Evaluation evaluation, Disposition disposition) {
    Counts counts = metrics.counts(call.snapshot().dryRun());
    if (disposition instanceof Pause pause) {
      paused(pause.cause(), evaluation != null, counts);
    } else if (disposition instanceof Unjudged unjudged) {
      unjudged(call, unjudged, evaluation != null, counts);
    } else if (evaluation instanceof Judged judged) {
      tellModels(call.consumer(), judged);
      judged(call, judged, disposition, counts);
    } else if (evaluation != null && call.snapshot().isFiltered(call.consumer())) {
      counts.accepted(call.messages());
    } else if (call.frame() != null
        && call.frame().isLaterChunk()
        && call.snapshot().isFiltered(call.consumer())
        && disposition.verdict() != null) {
      laterChunk(call, counts);
    }
  }

  /** A consumer that checks must not drop by other models than the daemon's. */
  private static void tellModels(Consumer consumer, Judged judged) {
    if (consumer != null && consumer.metadata().containsKey(Keys.MODELS)) {
      ConsumerRules rules = judged.rules().of(consumer);
      consumer
          .metadata()
          .replace(
              Keys.MODELS,
              rules.subscription.getModelDigest() + "," + rules.consumer.getModelDigest());
    }
  }

  /** Shows what goes on while no entry is offered. */
  void tick() {
    Undecided held = state.hold.cause();
    boolean isHeld = held != null && held.reason().isFailure();
    metrics.showHeld(isHeld);
    if (isHeld) {
      metrics.health.held(held);
    }
    metrics.health.parked(state.parked.hasUnwanted(), state.parked.isJudgingAgain());
  }

  /** Takes the holes that parked entries keep open, as a part of those that Pulsar persists. */
  void holes(double ratio) {
    metrics.holesRatio = ratio;
    if (ratio >= HOLES_TO_WARN_OF) {
      log.once(
          "parked holes",
          "messages that wait for a consumer keep nearly as many holes open as"
              + " managedLedgerMaxUnackedRangesToPersist; past that, acknowledged messages come"
              + " again after an unload. Start a consumer that selects them");
    }
  }

  private void paused(Undecided cause, boolean evaluated, Counts counts) {
    if (cause.reason().isFailure()) {
      countFailure(cause, evaluated, counts);
      log.trouble(cause, "delivery is paused, and resumes by itself");
      metrics.health.held(cause);
    } else if (evaluated && cause.reason() == Reason.ANSWER_PENDING) {
      Metrics.PAUSES.inc();
    } else if (cause.reason() == Reason.HOLES) {
      log.once(
          "holes",
          "delivery waits for acknowledgements whenever the cursor nears"
              + " managedLedgerMaxUnackedRangesToPersist, at which the broker would stop reading");
    }
  }

  private void unjudged(FilterCall call, Unjudged unjudged, boolean evaluated, Counts counts) {
    Undecided cause = unjudged.cause();
    countFailure(cause, evaluated, counts);
    if (unjudged.verdict() == Verdict.RESCHEDULE) {
      log.trouble(cause, "entries are rescheduled");
      metrics.health.held(cause);
      return;
    }
    metrics.health.deliveredUnjudged(cause);
    if (call.snapshot().dryRun()
        && cause.reason() != Reason.DAEMON_AWAY
        && cause.reason() != Reason.DAEMON_LATE) {
      // It concerns one message or consumer, so the next verdict is no sign that it has passed.
      log.ifNew(cause.reason().name(), "entries are delivered unfiltered: " + cause.message());
    } else {
      log.trouble(cause, "entries are delivered unfiltered");
    }
  }

  /** An entry that only waits behind another is not counted. */
  private static void countFailure(Undecided cause, boolean evaluated, Counts counts) {
    if (evaluated) {
      Metrics.undecided(cause.reason());
      counts.add(Count.UNDECIDED, 1);
    }
  }

  /** It is an entry, with bytes, but its message was counted with the first chunk. */
  private void laterChunk(FilterCall chunk, Counts counts) {
    Verdict verdict = state.chunks.countedFor(chunk.frame());
    if (verdict == Verdict.REJECT) {
      counts.rejected(chunk.entry().data().readableBytes());
    } else if (verdict == Verdict.RESCHEDULE) {
      counts.add(Count.RESCHEDULE, 1);
    } else {
      counts.add(verdict == null ? Count.UNDECIDED : Count.ACCEPT, 1);
    }
  }

  private void judged(FilterCall call, Judged judged, Disposition disposition, Counts counts) {
    log.endTrouble();
    metrics.health.judged();
    Undecided blocked = judged.obstacleFor(call.consumer());
    if (blocked != null) {
      Metrics.undecided(blocked.reason());
      SubscriptionRules judgedBy = judged.rules();
      metrics.health.blocked(blocked, judgedBy::stand);
      log.once("blocked", "a consumer gets nothing, and the others go on: " + blocked.message());
    }
    ConsumerRules rules = judged.rules().of(blocked == null ? call.consumer() : null);
    Answer answer = judged.answer();
    Verdict verdict = counted(disposition);
    if (verdict == null || verdict == Verdict.RESCHEDULE) {
      counts.add(Count.RESCHEDULE, 1);
      left(call, judged, rules, disposition);
    } else if (disposition instanceof Drop
        && call.isDispatch()
        && state.dropsAhead.hasDropped(call.position())) {
      call.dispatcher().count(Verdict.REJECT, -call.messages()); // the sweep has counted it
    } else {
      rules.count(
          answer,
          judged.nowMillis(),
          judged.pending(),
          call.entry().data().readableBytes(),
          counts);
    }
    if (verdict == Verdict.ACCEPT && !answer.unreadable.isEmpty()) {
      Metrics.undecided(Reason.UNREADABLE);
      metrics.health.doubted(Reason.UNREADABLE, answer.unreadable);
      log.once(
          "unreadable",
          "entries that cannot be read are delivered, first at "
              + call.position()
              + ": "
              + answer.unreadable);
    } else if (verdict == Verdict.ACCEPT && rules.doubts(answer)) {
      Metrics.undecided(Reason.BAD_VALUE);
      metrics.health.doubted(Reason.BAD_VALUE, answer.doubt);
      log.once(
          "doubt",
          "messages that cannot be decided are delivered, first at "
              + call.position()
              + ": "
              + answer.doubt);
    }
  }

  /** Says why an entry did not go to the consumer that was offered it, if an operator can help. */
  private void left(FilterCall call, Judged judged, ConsumerRules rules, Disposition disposition) {
    if (disposition instanceof HandOver) {
      Metrics.HANDED_OVER.inc();
    } else if (disposition instanceof Park park) {
      (park.eligible().isEmpty() ? Metrics.PARKED_UNWANTED : Metrics.PARKED_FOR_ROOM).inc();
    } else if (call.maySteer()) {
      log.once(
          "parking-full",
          "too many entries are waiting for a consumer; further ones are rescheduled, which raises"
              + " their redelivery count");
    }
    if (!call.frame().isBatched()) {
      return;
    }
    if (judged.outcomeFor(rules) == Outcome.MIXED
        && Decision.actionFor(call, state, call.consumer(), rules, Outcome.MIXED)
            != Action.ACTION_ACCEPT) {
      log.once(
          "mixed",
          "a batch with messages for other consumers cannot go whole to one that does not check"
              + " each message; it waits for one that does, or that wants it all");
    }
    if (call.maySteer()
        && !state.broker.keepsAckSets()
        && call.snapshot().consumers().stream()
            .anyMatch(each -> judged.outcomeFor(judged.rules().of(each)) == Outcome.MIXED)) {
      log.once(
          "index-ack",
          "a batch with messages for other consumers waits for one that wants it all, since the"
              + " broker has acknowledgmentAtBatchIndexLevelEnabled=false");
    }
  }
}
