package io.github.pulsarfilter.hook.sweep;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.TopicAnswers;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one topic's backlog ahead of its dispatchers, a window at a time, and has each window
 * judged once for all of them. Where a subscription has a record, it reads only the matches. The
 * next window is read while the daemon works on the last. Its state belongs to its thread.
 */
public final class Sweep {
  private static final Logger LOG = LoggerFactory.getLogger(Sweep.class);

  private static final int ANSWER_BYTES = 1 << 20;

  /** Keeps the daemon's cores busy. */
  static final int WINDOWS_AHEAD = 4;

  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(10);

  final Ledgers ledgers;
  final Runnable wake;
  final List<Run> runs = new CopyOnWriteArrayList<>();
  private final String topic;
  private final Clock clock;
  public final Executor thread;
  private final Semaphore tenantWindows;
  private final Semaphore brokerWindows;

  private volatile long failedAt;

  /** The topic has other subscriptions, which may be about to start. */
  private volatile boolean hasSeveral;

  private boolean reading;
  private int unanswered;
  private long reads;
  private long entriesPerWindow = Window.MAX_ENTRIES; // so that its answers take about ANSWER_BYTES
  private long announcedAt;

  /** The last argument bounds the windows that all of the broker's sweeps have in hand. */
  public Sweep(TopicEvaluation topic, Broker broker, Semaphore brokerWindows) {
    this.topic = topic.topic.name();
    this.ledgers = topic.ledgers;
    this.clock = broker.clock();
    this.tenantWindows = topic.tenant.sweepWindows;
    this.brokerWindows = brokerWindows;
    Executor executor = broker.scheduler().sweepThread();
    this.thread = task -> executor.execute(() -> runOrFail(task));
    this.wake = Scheduler.coalesced(thread, this::step);
    failedAt = announcedAt = clock.nanos() - RETRY_NANOS;
    topic.isAwaited =
        window ->
            runs.stream().anyMatch(run -> hasSeveral || run.offered.plus(1).isBefore(window.end()));
  }

  boolean isUsable() {
    return clock.nanos() - failedAt >= RETRY_NANOS;
  }

  private void runOrFail(Runnable task) {
    try {
      task.run();
    } catch (Throwable fault) {
      fail(fault);
    }
  }

  private void step() {
    if (!isUsable()) {
      return;
    }
    Position last = ledgers.last();
    Run chosen = null;
    Position first = null;
    for (Run run : runs) {
      Position unread = run.lookAhead(ledgers, last);
      // Subscriptions that are far apart take turns.
      if (unread != null && (chosen == null || run.lastRead < chosen.lastRead)) {
        chosen = run;
        first = unread;
      }
    }
    if (chosen != null && !reading && unanswered < WINDOWS_AHEAD) {
      Plan plan = chosen.planAt(first, ledgers, last);
      if (plan == null) {
        announceIdleSubscriptions(chosen.rules);
      }
      if (plan != null && plan.kept().isEmpty()) {
        chosen.planned = new Stretch(null, plan);
        wake.run();
      } else {
        read(chosen, plan, first, last);
      }
    }
  }

  /**
   * Subscriptions often start together, and a window that knows their selectors serves them all.
   */
  private void announceIdleSubscriptions(SubscriptionRules asker) {
    long now = clock.nanos();
    if (now - announcedAt >= RETRY_NANOS) {
      announcedAt = now;
      List<Subscription> all = ledgers.subscriptions();
      hasSeveral = all.size() > 1;
      all.forEach(asker.answers::expect);
    }
  }

  /** Where there is no room for another window, the followers' ticks try again. */
  private void read(Run run, Plan plan, Position first, Position last) {
    TopicAnswers answers = run.rules.answers;
    long entries = Math.min(first.distanceTo(last) + 1, answers.roomAt(first, run.rules));
    long affordable =
        Math.max(1, Math.min(entriesPerWindow, Window.maxEntries(answers.rules.count())));
    if (!tenantWindows.tryAcquire()) {
      return;
    } else if (!brokerWindows.tryAcquire()) {
      tenantWindows.release();
      return;
    }
    CompletableFuture<Range> read = null;
    try {
      read =
          plan != null
              ? ledgers.readEach(plan.kept())
              : ledgers.read(first, (int) Math.min(entries, affordable), Window.MAX_BYTES);
    } finally {
      if (read == null) {
        release(null);
      }
    }
    if (read != null) {
      reading = true;

      run.lastRead = ++reads;
      read.whenComplete((range, failure) -> thread.execute(() -> send(run, plan, range, failure)));
    }
  }

  private void release(Range range) {
    brokerWindows.release();
    tenantWindows.release();
    if (range != null) {
      range.close();
    }
  }

  private void send(Run run, Plan plan, Range range, Throwable failure) {
    reading = false;
    Window window = null;
    try {
      window = failure == null ? run.rules.answers.judge(range) : null;
    } finally {
      if (window == null) {
        release(range);
      }
    }
    if (window == null) {
      fail(failure);
      return;
    }
    run.planned = plan != null ? new Stretch(window, plan) : null;
    Metrics.SWEEP_JUDGED.inc(window.count);
    Metrics.SWEEP_CACHED.inc(range.cached ? window.count : 0);
    unanswered++;
    Window sent = window;
    window.answers.whenComplete(
        (answers, ended) -> thread.execute(() -> answered(range, sent, answers)));
    step();
  }

  private void answered(Range range, Window window, Answer[] answers) {
    unanswered--;
    try {
      if (answers != null) {
        // This saves the dispatchers a request to the bookie for each entry that they will read.
        long missed = Arrays.stream(answers).filter(Answer::isMissedByAll).count();
        boolean all =
            range.chosen != null
                || missed < DropsAhead.SHARE_WORTH_SKIPPING * answers.length
                || runs.stream().anyMatch(run -> run.readsEverything);
        ledgers.cache(range, i -> all || !answers[i].isMissedByAll());
      }
    } finally {
      release(range);
    }
    if (range.chosen == null) {
      // An answer that is too large ends the session, so start small after any end.
      long fitting = answers != null ? ANSWER_BYTES * (long) window.count / window.bytes : 1;
      entriesPerWindow = Math.min(Window.MAX_ENTRIES, Math.min(fitting, 4 * entriesPerWindow + 4));
    }
    step();
  }

  /**
   * The dispatchers go on by themselves, and report a lasting fault in storage as they always do.
   */
  private void fail(Throwable cause) {
    failedAt = clock.nanos();
    runs.forEach(run -> run.queueSettling.run());
    LOG.warn(
        "filterd: [{}] reading ahead pauses for a while: {}",
        SubscriptionLog.printable(topic),
        cause.toString());
  }
}
