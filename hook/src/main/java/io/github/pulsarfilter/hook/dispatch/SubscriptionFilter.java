package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.backlog.Backlogs;
import io.github.pulsarfilter.hook.batches.SentBatches;
import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Dispatcher;
import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.FilterCall.Origin;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.dispatch.Disposition.Skip;
import io.github.pulsarfilter.hook.dispatch.Monitoring.Monitored;
import io.github.pulsarfilter.hook.evaluation.Evaluation;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Unanswered;
import io.github.pulsarfilter.hook.evaluation.Evaluator;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.MessageId;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.model.Verdict;
import io.github.pulsarfilter.hook.readers.LastMatches;
import io.github.pulsarfilter.hook.steering.Screening;
import io.github.pulsarfilter.hook.sweep.Sweep;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The owner of one subscription's state. Its monitor guards that, and is never held while the
 * daemon is awaited. Whoever changes the state holds the dispatcher's monitor first, so ticks,
 * retirement and the sweep's results are queued.
 */
final class SubscriptionFilter {
  private static final int IDLE_TICKS = 40;
  private static final int TICKS_PER_COUNT_OF_HOLES = 20;

  private final Subscription subscription;
  private final Broker broker;
  private final Monitored monitored;
  private final DaemonLink link;
  private final Evaluator evaluator;
  private final Applier applier;
  private final Reporter reporter;
  private final Runnable onRetirement;
  private final Executor owner;
  private final Runnable queueTick;
  private final Runnable queueReplays;
  private final AtomicInteger evaluating = new AtomicInteger();
  final SubscriptionState state;

  private SubscriptionSnapshot snapshot;
  private boolean recognisesDispatch;

  private boolean retired;
  private int ticks;

  // For the scheduler's thread, which queues a tick only where there is something to do.
  private volatile boolean busy;
  private volatile int ticksWithoutConsumers;
  volatile long parkedBytes;

  SubscriptionFilter(
      Monitored monitored,
      Broker broker,
      Backlogs backlogs,
      TopicEvaluation topic,
      Sweep sweep,
      SentBatches sent,
      Runnable onRetirement) {
    this.subscription = monitored.subscription();
    this.broker = broker;
    this.monitored = monitored;
    this.link = topic.tenant.link;
    this.onRetirement = onRetirement;
    SubscriptionLog log = new SubscriptionLog(subscription);
    owner = task -> broker.scheduler().betweenReads(subscription, () -> run(task));
    evaluator = new Evaluator(topic, log);
    Screening screening = new Screening(topic, evaluator, sweep != null ? sweep.thread : null);
    LastMatches lastMatches =
        new LastMatches(
            broker, topic, evaluator, sweep != null ? sweep.thread : broker.scheduler());
    applier =
        new Applier(
            subscription,
            monitored.metrics(),
            acknowledger ->
                new SubscriptionState(
                    monitored,
                    broker,
                    backlogs,
                    sweep,
                    screening,
                    lastMatches,
                    sent,
                    log,
                    acknowledger,
                    this::run));
    state = applier.state;
    reporter = new Reporter(state, monitored.metrics(), log);
    queueTick = Scheduler.coalesced(owner, this::tick);
    queueReplays = Scheduler.coalesced(owner, () -> subscription.dispatcher().resumeReplays());
  }

  /**
   * Returns null if this filter has been retired.
   *
   * @param consumer null if it is not known
   * @param mayAsk if not, an entry that needs an answer is delivered
   */
  Verdict filter(Consumer consumer, Entry entry, boolean mayAsk) {
    EntryFrame frame = EntryFrame.of(entry.data());
    FilterCall call;
    Judged handingOver;
    synchronized (this) {
      if (retired) {
        return null;
      }
      call = callOf(consumer, entry, frame);
      Disposition known = Decision.withoutAnswer(call, state);
      if (call.origin() != Origin.ANALYSIS && frame != null && !(known instanceof Skip)) {
        state.offered(call);
      }
      if (known != null || !mayAsk) {
        return finish(call, null, known != null ? known : Decision.DELIVER);
      }
      handingOver = call.isDispatch() ? state.handingOver : null;
      evaluating.incrementAndGet();
    }
    Evaluation evaluation;
    try {
      evaluation = evaluator.evaluate(call, handingOver);
      if (!(evaluation instanceof Unanswered) && call.sendsBatch()) {
        evaluation = onceRecorded(call, evaluation);
      }
    } finally {
      evaluating.decrementAndGet();
    }
    synchronized (this) {
      return finish(call, evaluation, Decision.withAnswer(call, state, evaluation));
    }
  }

  CompletableFuture<MessageId> lastMatch(Consumer reader, MessageId stored) {
    SubscriptionSnapshot current;
    synchronized (this) {
      current = snapshot();
    }
    return current.dryRun()
        ? CompletableFuture.completedFuture(stored)
        : state.lastMatches.find(current, reader, stored);
  }

  /** See {@link ReadAhead#beforeFirstRead}. */
  CompletableFuture<Void> beforeFirstRead(int permits) {
    CompletableFuture<Void> release = new CompletableFuture<>();
    SubscriptionSnapshot current;
    synchronized (this) {
      current = snapshot();
    }
    evaluator
        .prepare(current)
        .whenCompleteAsync(
            (rules, failure) -> {
              if (rules == null || retired) {
                release.complete(null);
              } else {
                busy = true;
                state.follower.lead(rules, permits, release);
              }
            },
            owner);
    return release;
  }

  /** A batch is repacked only once the next broker would know of that. */
  private Evaluation onceRecorded(FilterCall call, Evaluation evaluation) {
    CompletableFuture<Void> write;
    synchronized (this) {
      write = state.exact.record(call, evaluation instanceof Judged judged ? judged : null);
    }
    if (write == null) {
      return evaluation;
    }
    if (!write.isDone() && call.mayPause()) {
      return new Unanswered(Undecided.pending(write, link.timeoutNanos));
    }
    broker.clock().await(write, link.timeoutNanos);
    return write.isDone() && !write.isCompletedExceptionally()
        ? evaluation
        : new Unanswered(
            new Undecided(
                Reason.NOT_RECORDED,
                "the topic's properties cannot be stored",
                () -> false,
                link.timeoutNanos,
                null));
  }

  /** The entry is delivered, unless something has taken it over or it must wait its turn. */
  synchronized Verdict afterFault(Consumer consumer, Entry entry) {
    busy = true;
    if (entry.isBlanked()) {
      return applier.onBlanked();
    }
    try {
      return Objects.requireNonNullElse(filter(consumer, entry, false), Verdict.ACCEPT);
    } catch (Throwable again) {
      // Putting it back may be what failed. Rescheduling loses nothing on any type of subscription.
      Verdict unblanked = state.hold.cause() != null ? Verdict.RESCHEDULE : Verdict.ACCEPT;
      return entry.isBlanked() ? applier.onBlanked() : unblanked;
    }
  }

  /** An analysis shares the dispatcher's context, so it can come with that one's consumer. */
  private FilterCall callOf(Consumer consumer, Entry entry, EntryFrame frame) {
    Dispatcher dispatcher = subscription.dispatcher();
    Origin origin = dispatcher.isDispatching() ? Origin.DISPATCH : Origin.OTHER;
    if (origin == Origin.DISPATCH && !recognisesDispatch) {
      recognisesDispatch = true;
      state.chunks.voidAll(); // any earlier call was such an analysis
    }
    if (origin == Origin.OTHER && (consumer == null || recognisesDispatch)) {
      return new FilterCall(
          Origin.ANALYSIS, null, entry, frame, snapshot(), dispatcher, broker.settings());
    }
    // A hand-over is part of the call before it.
    if (origin != Origin.DISPATCH || state.handingOver == null) {
      state.follow(snapshot());
    }
    return new FilterCall(origin, consumer, entry, frame, snapshot, dispatcher, broker.settings());
  }

  private SubscriptionSnapshot snapshot() {
    if (snapshot == null || !snapshot.isCurrent()) {
      SubscriptionSnapshot current = SubscriptionSnapshot.of(subscription, broker.settings());
      monitored.selectorLog().update();
      snapshot = current;
    }
    return snapshot;
  }

  private Verdict finish(FilterCall call, Evaluation evaluation, Disposition disposition) {
    if (!call.isDispatch() && (call.origin() == Origin.ANALYSIS || recognisesDispatch)) {
      return disposition.verdict();
    }
    reporter.report(call, evaluation, disposition);
    Verdict verdict =
        applier.apply(call, evaluation instanceof Judged judged ? judged : null, disposition);
    if (!busy && !state.isIdle()) {
      busy = true;
    }
    keepReplaysMoving(call.dispatcher());
    return verdict;
  }

  private void keepReplaysMoving(Dispatcher dispatcher) {
    if (dispatcher.mayNeglectReplays()) {
      queueReplays.run();
    }
  }

  private synchronized void run(Runnable task) {
    task.run();
  }

  /** Runs on the scheduler's thread. */
  void schedule() {
    evaluator.keepAlive();
    keepReplaysMoving(subscription.dispatcher());
    ticksWithoutConsumers = subscription.hasConsumers(List.of()) ? ticksWithoutConsumers + 1 : 0;
    if (busy || ticksWithoutConsumers >= IDLE_TICKS) {
      queueTick.run();
    }
  }

  /**
   * Retirement is decided here, where no consumer can join. On the scheduler's thread:
   *
   * <ol>
   *   <li>It finds no consumer.
   *   <li>One joins, and an entry is parked for another.
   *   <li>It retires the filter, and nobody remembers that entry.
   * </ol>
   */
  private void tick() {
    if (retired) {
      return;
    }
    state.follow(snapshot());
    state.tick(link.isAnswering());
    applier.acknowledgeDueChunks();
    reporter.tick();
    parkedBytes = state.parked.bytes();
    if (++ticks % TICKS_PER_COUNT_OF_HOLES == 0 || !state.parked.hasParked()) {
      reporter.holes(state.parked.hasParked() ? state.holes.ratio() : 0);
    }
    busy = !state.isIdle();
    if (!busy
        && evaluating.get() == 0
        && snapshot.consumers().isEmpty()
        && ticksWithoutConsumers >= IDLE_TICKS) {
      retired = true;
      onRetirement.run();
    }
  }
}
