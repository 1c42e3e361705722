package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Ledgers;
import org.apache.pulsar.broker.service.Topic;

/** What the filtered subscriptions of one loaded topic share. */
final class TopicState {
  final Tenant tenant;

  /** Null if the topic cannot be swept. */
  final Sweep sweep;

  private final Arrivals arrivals; // null with the sweep
  private final Topic topic;
  private final TopicSchemas.Source schemaSource;
  private volatile TopicAnswers answers;
  private int users;

  TopicState(
      Topic topic,
      Tenant tenant,
      Ledgers ledgers,
      SweepThreads threads,
      TopicSchemas.Source schemaSource) {
    this.schemaSource = schemaSource;
    this.topic = topic;
    this.tenant = tenant;
    this.arrivals = ledgers != null ? new Arrivals(ledgers, threads.arrivedBytes) : null;
    this.sweep = ledgers != null ? new Sweep(topic, ledgers, threads, tenant.sweepWindows) : null;
  }

  synchronized TopicAnswers answersIn(Session session) {
    if (answers == null || answers.session != session) {
      answers =
          new TopicAnswers(
              session,
              topic.getName(),
              topic.isPersistent(),
              tenant.cache,
              arrivals,
              sweep != null ? sweep.ledgers::areWithin : ThinOrders.IN_ONE_LEDGER,
              schemaSource);
    }
    return answers;
  }

  synchronized TopicState addUser() {
    users++;
    return this;
  }

  /** Returns whether any user is left. */
  synchronized boolean removeUser() {
    if (--users == 0 && answers != null) {
      answers.rules.retireAll();
      answers.schemas.forgetAll();
    }
    if (users == 0 && arrivals != null) {
      arrivals.stop();
    }
    return users > 0;
  }

  void tick() {
    if (arrivals != null) {
      arrivals.tick();
    }
    TopicAnswers current = answers;
    if (current != null) {
      current.rules.retireUnused();
      current.schemas.tick();
      current.thinOrders.tick();
    }
  }

  void schemaChanged(String name) {
    TopicAnswers current = answers;
    if (current != null) {
      current.schemas.changed(name);
    }
  }
}
