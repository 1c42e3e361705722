package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.history.SelectorLog;
import io.github.pulsarfilter.hook.history.SelectorLog.Choice;
import io.github.pulsarfilter.hook.history.StoredHistory;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * What operators see of each filtered subscription. It outlasts the consumers, and goes when the
 * subscription is deleted or its topic leaves this broker.
 */
final class Monitoring {
  private static final int TICKS_PER_CHECK = 10;

  record Monitored(
      Subscription subscription, SelectorLog selectorLog, SubscriptionMetrics metrics) {}

  private final Broker broker;
  private final SubscriptionCollector collector;
  private final HealthReports reports;
  private final Map<Subscription, Monitored> subscriptions = new ConcurrentHashMap<>();

  // These belong to the scheduler's thread.
  private final Map<Topic, StoredHistory> histories = new HashMap<>();
  private int ticks;

  Monitoring(Broker broker, DaemonLink link, SubscriptionCollector collector) {
    this.reports = new HealthReports(broker.settings(), link);
    this.broker = broker;
    this.collector = collector;
  }

  Monitored of(Subscription subscription) {
    return subscriptions.computeIfAbsent(subscription, this::open);
  }

  private Monitored open(Subscription subscription) {
    var metrics = new SubscriptionMetrics(collector, subscription, broker.clock());
    metrics.report = () -> reports.of(subscription, metrics.health);
    var log =
        new SelectorLog(
            subscription,
            broker.settings(),
            (from, choice) -> {
              metrics.health.startAfresh();
              store(subscription, from, choice);
            });
    return new Monitored(subscription, log, metrics);
  }

  List<Map<String, Object>> health(Predicate<Topic> asked) {
    return subscriptions.values().stream()
        .filter(each -> asked.test(each.subscription.topic()))
        .map(each -> reports.factsOf(each.subscription, each.metrics))
        .filter(Objects::nonNull)
        .toList();
  }

  private void store(Subscription subscription, Position from, Choice choice) {
    long millis = broker.clock().millis();
    Topic topic = subscription.topic();
    Runnable store =
        () -> {
          if (subscription.cursor().isDurable() && topic.mayWriteProperties()) {
            histories
                .computeIfAbsent(topic, unused -> new StoredHistory(topic, broker.clock()))
                .note(subscription, millis, from, choice);
          }
        };
    if (broker.settings().selectorHistory()) {
      broker.scheduler().execute(store);
    }
  }

  void tick() {
    for (Monitored each : subscriptions.values()) {
      each.selectorLog.update();
      // Not only those with a filter, since a paused dispatcher offers no entry that would make
      // one.
      Threads.logFaults(each.subscription.dispatcher()::readToLastHole);
    }
    if (++ticks % TICKS_PER_CHECK == 0) {
      histories.keySet().removeIf(topic -> !topic.mayWriteProperties());
      subscriptions.values().forEach(this::check);
    }
    histories.values().forEach(history -> Threads.logFaults(history::save));
  }

  private void check(Monitored monitored) {
    Subscription subscription = monitored.subscription;
    if (subscription.exists()) {
      monitored.metrics.takeFreeLabels();
      monitored.metrics.health.sample();
      return;
    }
    subscriptions.remove(subscription);
    monitored.metrics.close();
    StoredHistory history = histories.get(subscription.topic());
    if (history != null && subscription.cursor().isDurable()) {
      history.forgetDeleted();
    }
  }
}
