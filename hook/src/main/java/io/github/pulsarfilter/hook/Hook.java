package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Ledgers;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.Topic;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What all of the broker's topics share. It starts when the first filtered entry is offered. */
final class Hook {
  private static final Logger LOG = LoggerFactory.getLogger(Hook.class);
  private static final long TICK_MILLIS = 50;
  private static volatile Hook instance;

  private final Settings settings;
  private final DaemonLink link;
  private final CacheBudget budget;
  private final SweepThreads sweepThreads = new SweepThreads();

  // Keyed by the broker's objects, so a topic that is unloaded or made again starts afresh.
  private final Map<Topic, TopicState> topics = new ConcurrentHashMap<>();
  private final Map<Subscription, SubscriptionFilter> filters = new ConcurrentHashMap<>();

  private Hook(Settings settings) {
    this.settings = settings;
    this.link = new DaemonLink(settings);
    this.budget = new CacheBudget(settings.cacheBytes());
    Metrics.memory("cache", budget::used);
  }

  static Hook of(Subscription subscription) {
    Hook hook = instance;
    return hook != null ? hook : start(subscription);
  }

  private static synchronized Hook start(Subscription subscription) {
    if (instance == null) {
      PulsarService broker = subscription.getTopic().getBrokerService().getPulsar();
      Hook hook =
          new Hook(
              Settings.read(
                  broker.getConfiguration().getProperties(),
                  complaint -> LOG.error("filterd: {}", complaint)));
      every("filterd-link", 4 * TICK_MILLIS, broker, hook.link::maintain);
      every("filterd-upkeep", TICK_MILLIS, broker, hook::tick);
      instance = hook;
    }
    return instance;
  }

  private static void every(String threadName, long millis, PulsarService broker, Runnable task) {
    ScheduledExecutorService timer =
        Executors.newSingleThreadScheduledExecutor(Threads.named(threadName));
    Runnable untilShutdown =
        () -> {
          // A broker that is stopping closes our class loader.
          if (broker.getState() == PulsarService.State.Closing
              || broker.getState() == PulsarService.State.Closed) {
            timer.shutdown();
          } else {
            Threads.logFaults(task);
          }
        };
    timer.scheduleWithFixedDelay(untilShutdown, 0, millis, TimeUnit.MILLISECONDS);
  }

  FilterResult filter(Subscription subscription, Consumer consumer, Entry entry) {
    while (true) {
      SubscriptionFilter filter = filters.get(subscription);
      if (filter == null) {
        if (!Keys.isFiltered(subscription, consumer)) {
          return FilterResult.ACCEPT;
        }
        filter = filters.computeIfAbsent(subscription, this::newFilter);
      }
      if (filter.enter()) {
        try {
          return filter.filter(consumer, entry);
        } finally {
          filter.leave();
        }
      }
      filters.remove(subscription, filter);
    }
  }

  private SubscriptionFilter newFilter(Subscription subscription) {
    TopicState topic =
        topics.compute(
            subscription.getTopic(),
            (key, state) -> (state != null ? state : newTopic(key)).addUser());
    return new SubscriptionFilter(subscription, topic, settings, link);
  }

  private TopicState newTopic(Topic topic) {
    boolean sweeps = settings.sweep() && budget.isEnabled();
    return new TopicState(topic, budget, sweeps ? Ledgers.of(topic) : null, sweepThreads);
  }

  private void tick() {
    filters.forEach((subscription, filter) -> Threads.logFaults(() -> tick(subscription, filter)));
    topics.values().forEach(TopicState::tick);
  }

  private void tick(Subscription subscription, SubscriptionFilter filter) {
    if (filter.tickAndRetireIfIdle()) {
      filters.remove(subscription, filter);
      topics.computeIfPresent(
          subscription.getTopic(), (key, state) -> state.removeUser() ? state : null);
    }
  }
}
