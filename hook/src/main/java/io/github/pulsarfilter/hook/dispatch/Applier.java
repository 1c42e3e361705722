package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Acknowledger;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.dispatch.Disposition.Deliver;
import io.github.pulsarfilter.hook.dispatch.Disposition.Drop;
import io.github.pulsarfilter.hook.dispatch.Disposition.HandOver;
import io.github.pulsarfilter.hook.dispatch.Disposition.Park;
import io.github.pulsarfilter.hook.dispatch.Disposition.ParkChunk;
import io.github.pulsarfilter.hook.dispatch.Disposition.Pause;
import io.github.pulsarfilter.hook.dispatch.Disposition.Skip;
import io.github.pulsarfilter.hook.dispatch.Disposition.Unjudged;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Verdict;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** Carries out a {@link Disposition}. No other class acknowledges or blanks an entry. */
final class Applier implements Acknowledger {
  final SubscriptionState state;
  private final Subscription subscription;
  private final SubscriptionMetrics metrics;

  /** The state's features acknowledge through this, so it is made here. */
  Applier(
      Subscription subscription,
      SubscriptionMetrics metrics,
      Function<Acknowledger, SubscriptionState> newState) {
    this.subscription = subscription;
    this.metrics = metrics;
    this.state = newState.apply(this);
  }

  /** Returns what to tell the broker. The answer is null if the entry has none. */
  Verdict apply(FilterCall call, Judged judged, Disposition disposition) {
    Verdict verdict = disposition.verdict();
    if (disposition instanceof Pause pause) {
      takeOver(call, () -> call.dispatcher().putBack(call.entry()));
      state.holes.paused();
      state.hold.begin(call.position(), pause.cause(), call.snapshot());
      return uncounted(call);
    } else if (disposition instanceof Skip) {
      takeOver(call, () -> state.parked.skipped(call));
      return uncounted(call);
    } else if (disposition instanceof Drop drop) {
      verdict = drop(call, drop.deferred());
    } else if (verdict != null) {
      if (verdict == Verdict.RESCHEDULE) {
        state.parked.keepAssigned(call);
      }
      state.chunks.decided(call, verdict, Reporter.counted(disposition), false);
    } else {
      divert(call, judged, disposition);
      verdict = Verdict.RESCHEDULE;
    }
    acknowledgeDueChunks();
    return dispatch(call, disposition instanceof Unjudged ? null : judged, disposition, verdict);
  }

  /** The broker forgets an entry that is blanked, so it gets it back unless something takes it. */
  private static void takeOver(FilterCall call, Runnable keep) {
    call.entry().blank();
    try {
      keep.run();
    } catch (Throwable fault) {
      call.entry().unblank();
      throw fault;
    }
  }

  /** Returns the verdict that does nothing to a blanked entry. */
  Verdict onBlanked() {
    // Off Shared and Key_Shared, RESCHEDULE would rewind the cursor whatever position it names. On
    // them, Pulsar 3 would throw at a rejected entry's position, and lose the rest of the read.
    return subscription.type().acksIndividually() ? Verdict.RESCHEDULE : Verdict.REJECT;
  }

  private Verdict uncounted(FilterCall call) {
    call.dispatcher().count(onBlanked(), -call.messages());
    return onBlanked();
  }

  private Verdict drop(FilterCall call, boolean deferred) {
    state.holes.rejecting(call.position());
    if (!deferred) {
      state.chunks.decided(call, Verdict.REJECT, Verdict.REJECT, false);
      return Verdict.REJECT;
    }
    takeOver(call, () -> state.chunks.decided(call, Verdict.REJECT, Verdict.REJECT, true));
    call.dispatcher().count(Verdict.REJECT, 1);
    return uncounted(call);
  }

  private void divert(FilterCall call, Judged judged, Disposition disposition) {
    state.parked.keepAssigned(call);
    try {
      if (disposition instanceof HandOver handOver) {
        state.turn += handOver.byTurn() ? 1 : 0;
        state.handingOver = judged;
        takeOver(call, () -> call.dispatcher().queue().handOver(call.entry(), handOver.to()));
        uncounted(call);
      } else if (disposition instanceof Park park) {
        takeOver(call, () -> state.parked.park(call, park.eligible(), judged));
      } else if (disposition instanceof ParkChunk) {
        takeOver(call, () -> state.parked.parkLaterChunk(call));
      } else {
        takeOver(call, () -> call.dispatcher().replay(call.position()));
        state.chunks.replaying(call);
      }
    } catch (Throwable fault) {
      // Thrown on, it would deliver the entry to the wrong consumer. This way it is rescheduled.
      Threads.logFault(fault);
    } finally {
      state.handingOver = null;
    }
  }

  /** Moves the sweep on, and makes a batch that is delivered exact. */
  private Verdict dispatch(
      FilterCall call, Judged judged, Disposition disposition, Verdict verdict) {
    if (judged != null && call.isDispatch()) {
      if (disposition instanceof Deliver deliver && deliver.mixed()) {
        state.parked.sendingMixed(call, judged);
      }
      state.follower.offered(call, judged);
      if (verdict != Verdict.REJECT) {
        state.backlogs.offered(call, judged);
      }
    }
    if (disposition instanceof Unjudged && verdict == Verdict.ACCEPT && mayBeHandedOn(call)) {
      state.parked.sendingMixed(call, null);
    }
    if (verdict == Verdict.ACCEPT) {
      state.lastMatches.sending(call, judged);
    }
    boolean batch = verdict == Verdict.ACCEPT && call.sendsBatch();
    return batch && !state.exact.send(call, judged, metrics.counts(false))
        ? Verdict.REJECT
        : verdict;
  }

  private static boolean mayBeHandedOn(FilterCall call) {
    return call.maySteer()
        && call.consumer() != null
        && Keys.selects(call.consumer().metadata())
        && Keys.checks(call.consumer().metadata(), false);
  }

  /** The broker counted these when they were offered. */
  void acknowledgeDueChunks() {
    if (!state.chunks.isIdle()) {
      List<Position> due = state.chunks.takeDue();
      subscription
          .cursor()
          .acknowledge(due.stream().map(each -> new Rejection(each, 1, 0)).toList());
    }
  }

  @Override
  public List<Rejection> acknowledge(SubscriptionSnapshot judgedBy, List<Rejection> rejections) {
    return judgedBy.isCurrent() ? subscription.cursor().acknowledge(rejections) : List.of();
  }

  /**
   * Acknowledges for a subscription that has no consumer. Without the lock that keeps out a seek:
   *
   * <ol>
   *   <li>The properties are found to stand.
   *   <li>The selector is widened, and the cursor reset.
   *   <li>The old selector's misses are acknowledged, and the new one never sees them.
   * </ol>
   */
  static List<Rejection> dropEarly(
      Subscription subscription, Map<String, String> judgedBy, List<Rejection> rejections) {
    return Objects.requireNonNullElse(
        subscription.whileIdle(
            () ->
                subscription.properties() == judgedBy
                    ? subscription.cursor().acknowledge(rejections)
                    : null),
        List.of());
  }

  @Override
  public void keepOnly(Position position, BitSet members) {
    subscription.ackSets().keepOnly(position, members);
  }
}
