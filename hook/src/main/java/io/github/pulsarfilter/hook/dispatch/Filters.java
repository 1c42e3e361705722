package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.backlog.Backlogs;
import io.github.pulsarfilter.hook.batches.SentBatches;
import io.github.pulsarfilter.hook.batches.Translators;
import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.broker.ReadAhead;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.evaluation.CacheBudget;
import io.github.pulsarfilter.hook.evaluation.Tenant;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.MessageId;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Verdict;
import io.github.pulsarfilter.hook.readers.LastMatches;
import io.github.pulsarfilter.hook.sweep.Sweep;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;

/**
 * The filters of a broker's subscriptions, and what they share by topic and by tenant. A filter
 * sees every entry while it lasts, even after the selector is taken away: a hold, parked entries
 * and verdicts on chunks outlive a selector, and would go stale unseen.
 */
public final class Filters implements ReadAhead, Backlogs.Host {
  public static final long TICK_MILLIS = 50;

  private static final int MAX_SWEEP_WINDOWS = 24;

  private static final int MAX_TAIL_BYTES = 8 << 20;

  /** With a shorter backlog, a returning consumer has nothing to gain by waiting. */
  private static final int BACKLOG_TO_LEAD = 16;

  /** The sweep is null if the topic has none. */
  private record LoadedTopic(TopicEvaluation evaluation, Sweep sweep, Set<Subscription> users) {}

  private record LoadedTenant(Tenant tenant, Set<Topic> users) {}

  private final Broker broker;
  private final DaemonLink link;
  private final CacheBudget budget;
  private final CacheBudget awaited;
  private final Monitoring monitoring;
  private final Backlogs backlogs;
  private final Predicate<Subscription> isAsDeclared;
  public final Translators translators;
  private final Semaphore sweepWindows = new Semaphore(MAX_SWEEP_WINDOWS);
  private final Semaphore tailBytes = new Semaphore(MAX_TAIL_BYTES);

  // These change only under this object's monitor.
  final Map<Subscription, SubscriptionFilter> filters = new ConcurrentHashMap<>();
  private final Map<Topic, LoadedTopic> topics = new ConcurrentHashMap<>();
  private final Map<String, LoadedTenant> tenants = new HashMap<>();

  /** The last argument says whether a subscription's properties are as they are declared. */
  public Filters(
      Broker broker,
      DaemonLink link,
      SubscriptionCollector collector,
      Predicate<Subscription> isAsDeclared) {
    this.isAsDeclared = isAsDeclared;
    this.broker = broker;
    this.link = link;
    this.budget = new CacheBudget(broker.settings().cacheBytes(), broker.clock()::nanos);
    this.awaited = new CacheBudget(broker.settings().cacheBytes() / 2, broker.clock()::nanos);
    this.monitoring = new Monitoring(broker, link, collector);
    this.translators = new Translators(broker);
    this.backlogs = new Backlogs(broker, link, this, this::newTenant);
    Metrics.memory("cache", budget::used);
    Metrics.memory("sweep", awaited::used);
    Metrics.memory(
        "steering", () -> filters.values().stream().mapToLong(each -> each.parkedBytes).sum());
  }

  /** The consumer is null if it is not known. If this throws, call {@link #afterFault}. */
  public Verdict filter(Subscription subscription, Consumer consumer, Entry entry) {
    Verdict verdict = null;
    while (verdict == null) {
      SubscriptionFilter filter = filters.get(subscription);
      if (filter == null && !mayBeFiltered(subscription, consumer)) {
        return Verdict.ACCEPT;
      }
      verdict = (filter != null ? filter : open(subscription)).filter(consumer, entry, true);
    }
    return verdict;
  }

  public Verdict afterFault(Subscription subscription, Consumer consumer, Entry entry) {
    SubscriptionFilter filter = filters.get(subscription);
    return filter != null ? filter.afterFault(consumer, entry) : Verdict.ACCEPT;
  }

  @Override
  public CompletableFuture<MessageId> lastMessageFor(
      Subscription subscription, Consumer consumer, MessageId stored) {
    SentBatches sent = subscription.isFiltered(consumer) ? translators.of(subscription) : null;
    return sent != null && sent.isFilteredReader(consumer)
        ? open(subscription).lastMatch(consumer, stored)
        : CompletableFuture.completedFuture(stored);
  }

  @Override
  public Position firstSentTo(Subscription subscription, Consumer reader) {
    SubscriptionFilter filter = filters.get(subscription);
    LastMatches.Sent sent = filter != null ? filter.state.lastMatches.sentTo(reader) : null;
    return sent != null ? sent.first() : null;
  }

  @Override
  public CompletableFuture<Void> beforeFirstRead(Subscription subscription, int permits) {
    SubscriptionFilter filter = filters.get(subscription);
    if (filter != null) {
      filter.state.follower.consumerJoined();
    } else if (subscription.cursor().pausesAtMaxHoles() && mayBeFiltered(subscription, null)) {
      // A late acknowledgement can pause the dispatcher before it has offered any entry.
      monitoring.of(subscription);
    }
    if (backlogs.finalRecord(subscription, subscription.properties()) == null
        || subscription.consumers().size() != 1) {
      return null;
    }
    Cursor cursor = subscription.cursor();
    return cursor.markDeletePosition().distanceTo(cursor.lastStored()) >= BACKLOG_TO_LEAD
        ? open(subscription).beforeFirstRead(permits)
        : null;
  }

  @Override
  public SubscriptionMetrics metricsOf(Subscription subscription) {
    return monitoring.of(subscription).metrics();
  }

  @Override
  public List<Rejection> dropEarly(
      Subscription subscription, Map<String, String> judgedBy, List<Rejection> rejections) {
    monitoring.of(subscription).selectorLog().update();
    // A topic can be loaded with a selector that was widened while no broker had it.
    return isAsDeclared.test(subscription)
        ? Applier.dropEarly(subscription, judgedBy, rejections)
        : List.of();
  }

  /** Gives the facts of each filtered subscription's state, on the topics that are asked for. */
  public List<Map<String, Object>> health(Predicate<Topic> asked) {
    return monitoring.health(asked);
  }

  @Override
  public boolean isSweeping(Subscription subscription) {
    SubscriptionFilter filter = filters.get(subscription);
    return filter != null && filter.state.follower.waitsForSweep();
  }

  /** A consumer that is not known may be any of the subscription's. */
  private boolean mayBeFiltered(Subscription subscription, Consumer consumer) {
    boolean asks =
        consumer != null
            ? Keys.asksForFiltering(consumer.metadata())
            : subscription.consumers().stream()
                .map(Consumer::metadata)
                .anyMatch(Keys::asksForFiltering);
    return (asks
            || subscription.isSelecting(subscription.properties())
            || translators.needsWatching(subscription))
        && !Keys.COMPACTION.equals(subscription.name());
  }

  private synchronized SubscriptionFilter open(Subscription subscription) {
    if (!filters.containsKey(subscription)) {
      SentBatches sent = translators.of(subscription);
      if (sent != null) {
        sent.watch();
      }
      LoadedTopic topic = topics.computeIfAbsent(subscription.topic(), this::load);
      topic.users.add(subscription);
      filters.put(
          subscription,
          new SubscriptionFilter(
              monitoring.of(subscription),
              broker,
              backlogs,
              topic.evaluation,
              topic.sweep,
              sent,
              () -> close(subscription, sent)));
    }
    return filters.get(subscription);
  }

  private Tenant newTenant() {
    return new Tenant(link, budget, awaited, broker.clock());
  }

  private LoadedTopic load(Topic topic) {
    LoadedTenant tenant =
        tenants.computeIfAbsent(
            topic.tenant(), name -> new LoadedTenant(newTenant(), new HashSet<>()));
    tenant.users.add(topic);
    TopicEvaluation evaluation = new TopicEvaluation(topic, tenant.tenant, broker, tailBytes);
    Sweep sweep = evaluation.ledgers != null ? new Sweep(evaluation, broker, sweepWindows) : null;
    return new LoadedTopic(evaluation, sweep, new HashSet<>());
  }

  private synchronized void close(Subscription subscription, SentBatches sent) {
    if (sent != null) {
      sent.unwatch();
    }
    filters.remove(subscription);
    Topic topic = subscription.topic();
    if (topics.get(topic).users.remove(subscription) && topics.get(topic).users.isEmpty()) {
      topics.remove(topic).evaluation.close();
      Set<Topic> others = tenants.get(topic.tenant()).users;
      if (others.remove(topic) && others.isEmpty()) {
        tenants.remove(topic.tenant()).tenant.close();
      }
    }
  }

  /** Call when any broker adds to a schema or deletes it. It does not block. */
  public void schemaChanged(String name) {
    topics.values().forEach(topic -> topic.evaluation.schemaChanged(name));
  }

  /** Runs every {@link #TICK_MILLIS}, on the scheduler's thread. */
  public void tick() {
    filters.values().forEach(filter -> Threads.logFaults(filter::schedule));
    topics.values().forEach(topic -> Threads.logFaults(topic.evaluation::tick));
    backlogs.tick();
    translators.tick();
    broker.repacker().tick();
    monitoring.tick();
  }
}
