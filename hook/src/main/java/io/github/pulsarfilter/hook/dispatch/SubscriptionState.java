package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.backlog.Backlogs;
import io.github.pulsarfilter.hook.batches.ExactBatches;
import io.github.pulsarfilter.hook.batches.SentBatches;
import io.github.pulsarfilter.hook.broker.Acknowledger;
import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.chunks.ChunkVerdicts;
import io.github.pulsarfilter.hook.dispatch.Monitoring.Monitored;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.hold.Hold;
import io.github.pulsarfilter.hook.hold.Holes;
import io.github.pulsarfilter.hook.hold.Repeats;
import io.github.pulsarfilter.hook.permits.Permits;
import io.github.pulsarfilter.hook.readers.LastMatches;
import io.github.pulsarfilter.hook.steering.ParkedEntries;
import io.github.pulsarfilter.hook.steering.Screening;
import io.github.pulsarfilter.hook.sweep.DropsAhead;
import io.github.pulsarfilter.hook.sweep.Sweep;
import io.github.pulsarfilter.hook.sweep.SweepFollower;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * All that the plugin knows of one subscription. Its {@link SubscriptionFilter}'s lock guards it.
 */
final class SubscriptionState {
  final Broker broker;
  final Backlogs backlogs;
  final Hold hold;
  final Holes holes;
  final Repeats repeats;
  final ChunkVerdicts chunks;
  final ParkedEntries parked;
  final ExactBatches exact;
  final LastMatches lastMatches;
  final DropsAhead dropsAhead;
  final SweepFollower follower;

  /** The answer for the entry that is being handed over, which calls the filter again; or null. */
  Judged handingOver;

  /** Which of several eligible consumers is asked first. */
  int turn;

  private final SentBatches sent;
  private SubscriptionSnapshot followed;

  /**
   * The sweep and the sent batches are null if the topic has none. The last argument runs a task
   * under that lock.
   */
  SubscriptionState(
      Monitored monitored,
      Broker broker,
      Backlogs backlogs,
      Sweep sweep,
      Screening screening,
      LastMatches lastMatches,
      SentBatches sent,
      SubscriptionLog log,
      Acknowledger acknowledger,
      Executor locked) {
    Subscription subscription = monitored.subscription();
    Permits permits = new Permits(subscription);
    Scheduler scheduler = broker.scheduler();
    Executor owner = task -> scheduler.betweenReads(subscription, () -> locked.execute(task));
    // On the dispatcher's thread, subscriptions that share a sweep would drift apart.
    Executor settler =
        task -> scheduler.betweenReads(subscription, sweep.thread, () -> locked.execute(task));
    this.broker = broker;
    this.backlogs = backlogs;
    this.sent = sent;
    this.lastMatches = lastMatches;
    hold = new Hold(subscription, permits, broker.clock(), owner);

    repeats = new Repeats(broker);
    chunks = new ChunkVerdicts(subscription, broker.clock());
    holes = new Holes(subscription, chunks::awaitingTheRest);
    parked = new ParkedEntries(subscription, broker, screening, owner);
    exact =
        new ExactBatches(subscription, broker, sent, acknowledger, log, monitored.metrics().health);
    dropsAhead = new DropsAhead(subscription, acknowledger, monitored.metrics(), broker.clock());
    follower =
        new SweepFollower(
            subscription,
            sweep,
            permits,
            dropsAhead,
            properties -> backlogs.finalRecord(subscription, properties),
            settler);
  }

  /** Call before anything else, in each dispatch and each tick. */
  void follow(SubscriptionSnapshot snapshot) {
    if (snapshot != followed) {
      chunks.follow(followed != null ? followed.consumers() : List.of(), snapshot.consumers());
      parked.follow(snapshot);
      exact.follow(snapshot);
      followed = snapshot;
    }
  }

  /** The dispatcher has come to this entry, so whatever kept it lets go. */
  void offered(FilterCall call) {
    repeats.offered(call.position());
    parked.offered(call);
    if (call.frame().isChunk()) {
      chunks.offered(call);
    } else if (call.frame().isMarker()) {
      holes.passingMarker();
    }
  }

  void tick(boolean daemonIsAnswering) {
    hold.tick();
    if (sent != null && daemonIsAnswering) {
      sent.takeLateAcks().forEach(parked::judgeAgain);
    }
    parked.tick(daemonIsAnswering);

    chunks.tick(hold.cause() != null);
    follower.tick();
  }

  /** Whether a tick would have nothing to do. */
  boolean isIdle() {
    return hold.cause() == null && parked.isIdle() && chunks.isIdle() && follower.isIdle();
  }
}
