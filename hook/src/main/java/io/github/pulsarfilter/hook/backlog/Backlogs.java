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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Keeps a {@link MatchRecord} for each of the broker's durable subscriptions that has a selector,
 * whether or not it has a consumer. It has its own thread and its own streams to the daemon, so no
 * dispatch waits behind it.
 */
public final class Backlogs {
  private static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** With very many topics, turns are further apart, so that they take this part of a core. */
  private static final int SHARE_OF_THREAD = 10;

  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int MAX_WINDOWS = 8;
  private static final int MAX_WINDOWS_OF_TENANT = 4;
  private static final int MAX_RUNS_TO_DROP = 1 << 16;

  /** What the filters do for the backlogs. */
  public interface Host {
    SubscriptionMetrics metricsOf(Subscription subscription);

    /** Returns those that it acknowledged: none, if a consumer or other properties have come. */
    List<Rejection> dropEarly(
        Subscription subscription, Map<String, String> judgedBy, List<Rejection> rejections);

    /** Whether the topic is being read for its consumers, who come first. */
    boolean isSweeping(Topic topic);
  }

  private final Broker broker;
  private final DaemonLink link;
  private final Host host;
  private final Supplier<Tenant> newTenant;
  private final Executor thread;
  private final Runnable queueTurn;
  private final RecordBudget budget;
  private final Map<Subscription, Backlog> backlogs = new ConcurrentHashMap<>();
  private final Map<Topic, Recorder> recorders = new ConcurrentHashMap<>();
  private volatile long nextTurnAt;

  // These belong to its thread.
  private final Map<String, Tenant> tenants = new HashMap<>();
  private final Map<String, Integer> windowsOfTenant = new HashMap<>();
  private final Set<Recorder> waiting = new LinkedHashSet<>();
  private int windows;
  private long readsPaidAt;
  private long lastTurnTook;

  public Backlogs(Broker broker, DaemonLink link, Host host, Supplier<Tenant> newTenant) {
    this.broker = broker;
    this.link = link;
    this.host = host;
    this.newTenant = newTenant;
    this.thread = broker.scheduler().backlogThread();
    this.queueTurn = Scheduler.coalesced(thread, this::turn);
    this.budget = new RecordBudget(broker.settings().cacheBytes());
    nextTurnAt = readsPaidAt = broker.clock().nanos();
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

  /** Call when any broker adds to a schema or deletes it. */
  public void schemaChanged(String name) {
    recorders.values().forEach(recorder -> recorder.schemaChanged(name));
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
    closeIdleTenants();
    long took = broker.clock().nanos() - start;
    // One long turn may be a pause of the whole broker.
    nextTurnAt = start + Math.max(TURN_NANOS, SHARE_OF_THREAD * Math.min(took, lastTurnTook));
    lastTurnTook = took;
    startWindows();
  }

  private void add(Subscription subscription) {
    Ledgers ledgers = subscription.topic().ledgers();
    if (ledgers != null) {
      Backlog backlog = new Backlog(subscription, ledgers, budget);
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
    boolean someAreNew = false;
    for (Backlog backlog : recorder.backlogs) {
      someAreNew |= backlog.follow();
    }
    boolean mayRead = link.isAnswering() && !host.isSweeping(recorder.topic);
    for (Backlog backlog : recorder.backlogs) {
      // Subscriptions are often made together, and one pass serves all that start together.
      boolean waits = someAreNew && backlog.version().writer().end.equals(Position.START);
      backlog.look(mayRead && !waits, now);
      dropEarly(backlog);
    }
    if (recorder.hasWork() && !recorder.busy) {
      waiting.add(recorder);
    }
    boolean isOver = recorder.backlogs.isEmpty();
    if (recorder.evaluation != null
        && (isOver || (!recorder.busy && now - recorder.usedAt > IDLE_NANOS))) {
      recorder.evaluation.close();
      recorder.evaluation = null;
    }
    if (isOver) {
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

  private void closeIdleTenants() {
    Set<Tenant> inUse = new HashSet<>();
    for (Recorder recorder : recorders.values()) {
      inUse.add(recorder.evaluation != null ? recorder.evaluation.tenant : null);
    }
    tenants.values().stream().filter(each -> !inUse.contains(each)).forEach(Tenant::close);
    tenants.values().retainAll(inUse);
  }

  /** Topics take turns. What the limit on bytes holds back goes on in the next turn. */
  private void startWindows() {
    long now = broker.clock().nanos();
    List<Recorder> starting = new ArrayList<>();
    for (Iterator<Recorder> each = waiting.iterator();
        each.hasNext() && windows < MAX_WINDOWS && readsPaidAt - now < TURN_NANOS; ) {
      Recorder recorder = each.next();
      if (!recorder.hasWork()) {
        each.remove();
      } else if (windowsOfTenant.getOrDefault(recorder.topic.tenant(), 0) < MAX_WINDOWS_OF_TENANT) {
        each.remove();
        starting.add(recorder);
        windows++;
        windowsOfTenant.merge(recorder.topic.tenant(), 1, Integer::sum);
      }
    }
    starting.forEach(recorder -> startWindow(recorder, now));
  }

  private void startWindow(Recorder recorder, long now) {
    if (recorder.evaluation == null) {
      Tenant tenant = tenants.computeIfAbsent(recorder.topic.tenant(), unused -> newTenant.get());
      recorder.evaluation = new TopicEvaluation(recorder.topic, tenant, broker, new Semaphore(0));
    }
    recorder.busy = true;
    recorder.usedAt = now;
    recorder.judgeWindow().thenAccept(bytes -> thread.execute(() -> endWindow(recorder, bytes)));
  }

  private void endWindow(Recorder recorder, long bytes) {
    windows--;
    windowsOfTenant.compute(recorder.topic.tenant(), (name, count) -> count > 1 ? count - 1 : null);
    long now = broker.clock().nanos();
    readsPaidAt =
        now
            + Math.max(0, readsPaidAt - now)
            + TimeUnit.SECONDS.toNanos(bytes) / broker.settings().backlogBytesPerSecond();
    recorder.busy = false;
    waiting.add(recorder);
    startWindows();
  }
}
