package io.github.pulsarfilter.hook.backlog;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.Tenant;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.matches.MatchRecord;
import io.github.pulsarfilter.hook.matches.Misses;
import io.github.pulsarfilter.hook.matches.RecordBudget;
import io.github.pulsarfilter.hook.matches.Span.Kind;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Keeps a {@link MatchRecord} for each of the broker's durable subscriptions that has a selector,
 * whether or not it has a consumer. It has its own thread and its own streams to the daemon, so no
 * dispatch waits behind it.
 */
public final class Backlogs {
  static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** With very many topics, turns are further apart, so that they take this part of a core. */
  private static final int SHARE_OF_THREAD = 10;

  private static final long MAX_REST_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final int MAX_RUNS_TO_DROP = 1 << 16;

  /** What the filters do for the backlogs. */
  public interface Host {
    SubscriptionMetrics metricsOf(Subscription subscription);

    /** Returns those that it acknowledged: none, if a consumer or other properties have come. */
    List<Rejection> dropEarly(
        Subscription subscription, Map<String, String> judgedBy, List<Rejection> rejections);

    /** Whether its backlog is being read for its consumers, as fast as that goes. */
    boolean isSweeping(Subscription subscription);
  }

  private final Broker broker;
  private final DaemonLink link;
  private final Host host;
  private final RecorderQueue queue;
  private final Executor thread;
  private final Runnable queueTurn;
  private final RecordBudget budget;
  private final Map<Subscription, Backlog> backlogs = new ConcurrentHashMap<>();
  private final Map<Topic, Recorder> recorders = new ConcurrentHashMap<>();
  private volatile long nextTurnAt;

  private long lastTurnTook;

  public Backlogs(Broker broker, DaemonLink link, Host host, Supplier<Tenant> newTenant) {
    this.broker = broker;
    this.link = link;
    this.host = host;

    this.thread = broker.scheduler().backlogThread();
    this.queue = new RecorderQueue(broker, newTenant, thread);
    this.queueTurn = Scheduler.coalesced(thread, this::turn);
    this.budget = new RecordBudget(broker.settings().cacheBytes());
    nextTurnAt = broker.clock().nanos();
    Metrics.memory("backlog", budget::used);
  }

  /** Returns null unless there is one for these properties whose misses may be acknowledged. */
  public MatchRecord finalRecord(Subscription subscription, Map<String, String> properties) {
    Backlog backlog = backlogs.get(subscription);
    MatchRecord record = backlog != null ? backlog.recordFor(properties) : null;
    return record != null && record.missesAreFinal && !record.isClosed() ? record : null;
  }

  /**
   * Call for an entry that a dispatch does not drop, so that it is not read again to be counted.
   */
  public void offered(FilterCall call, Judged judged) {
    Backlog backlog = backlogs.get(call.subscription());
    MatchRecord record = backlog != null ? backlog.recordFor(call.snapshot().properties()) : null;
    ConsumerRules rules = judged.rules().of(null);
    if (record != null && judged.answer().isJudged() && rules.subscription.getMissesAreFinal()) {
      int kept = rules.kept(judged.answer());
      if (kept > 0) {
        record.put(call.position(), Kind.MATCH, kept, 0, call.entry().data().readableBytes());
      }
    }
  }

  /** Runs on the scheduler's thread. */
  public void tick() {
    if (broker.obstacleTo(Feature.BACKLOG) != null) {
      return;
    }
    for (Recorder recorder : recorders.values()) {
      TopicEvaluation evaluation = recorder.evaluation;
      if (evaluation != null) {
        Threads.logFaults(evaluation::tick);
      }
    }
    if (broker.clock().nanos() - nextTurnAt >= 0) {
      queueTurn.run();
    }
  }

  private void turn() {
    long start = broker.clock().nanos();
    nextTurnAt = start + TURN_NANOS;
    Set<Subscription> selecting = new LinkedHashSet<>(broker.topics().selectingSubscriptions());
    List.copyOf(backlogs.keySet()).stream()
        .filter(each -> !selecting.contains(each))
        .forEach(this::remove);
    selecting.stream().filter(each -> !backlogs.containsKey(each)).forEach(this::add);
    recorders.values().forEach(recorder -> Threads.logFaults(() -> turn(recorder, start)));
    queue.closeTenantsBut(recorders.values());
    long took = broker.clock().nanos() - start;
    // A long turn may be a pause of the whole broker, and so may two.
    long rest = Math.min(MAX_REST_NANOS, SHARE_OF_THREAD * Math.min(took, lastTurnTook));
    nextTurnAt = start + Math.max(TURN_NANOS, rest);
    lastTurnTook = took;
    queue.startWindows();
  }

  private void add(Subscription subscription) {
    Ledgers ledgers = subscription.topic().ledgers();
    if (ledgers != null) {
      Backlog backlog =
          new Backlog(subscription, ledgers, budget, host.metricsOf(subscription).health);
      recorders
          .computeIfAbsent(
              subscription.topic(), topic -> new Recorder(topic, ledgers, broker, thread))
          .backlogs
          .add(backlog);
      backlogs.put(subscription, backlog);
      host.metricsOf(subscription).matchingBacklog = backlog::count;
    }
  }

  private void remove(Subscription subscription) {
    Backlog backlog = backlogs.remove(subscription);
    recorders.get(subscription.topic()).backlogs.remove(backlog);
    backlog.close();
    if (subscription.exists()) {
      host.metricsOf(subscription).matchingBacklog = null;
    }
  }

  private void turn(Recorder recorder, long now) {
    boolean mayRead = recorder.followSchema() && link.isAnswering();
    boolean someAreNew = false;
    for (Backlog backlog : recorder.backlogs) {
      someAreNew |= backlog.follow();
    }
    for (Backlog backlog : recorder.backlogs) {
      // Subscriptions are often made together, and one pass serves all that start together.
      boolean waits = someAreNew && backlog.version().writer().end.equals(Position.START);
      backlog.look(mayRead && !waits && !host.isSweeping(backlog.subscription), now);
      dropEarly(backlog);
    }
    queue.offer(recorder, now);
    if (recorder.backlogs.isEmpty()) {
      recorders.remove(recorder.topic);
    }
  }

  private void dropEarly(Backlog backlog) {
    Subscription subscription = backlog.subscription;
    Map<String, String> properties = backlog.version().properties();
    if (Keys.dropsEarly(properties)
        && !broker.settings().isDryRun(properties)
        && finalRecord(subscription, properties) != null
        && subscription.hasConsumers(List.of())) {
      Misses misses = backlog.leadingMisses(MAX_RUNS_TO_DROP);
      if (misses.entries() > 0) {
        misses.count(
            host.dropEarly(subscription, properties, misses.from(Position.START)),
            host.metricsOf(subscription).counts(false));
      }
    }
  }
}
