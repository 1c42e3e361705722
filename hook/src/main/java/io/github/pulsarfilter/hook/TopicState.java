package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Ledgers;
import org.apache.pulsar.broker.service.Topic;

/** What the filtered subscriptions of one loaded topic share. */
final class TopicState {
  /** Null if the topic cannot be swept. */
  final Sweep sweep;

  private final Topic topic;
  private final CacheBudget budget;
  private volatile TopicAnswers answers;
  private int users;

  TopicState(Topic topic, CacheBudget budget, Ledgers ledgers, SweepThreads threads) {
    this.topic = topic;
    this.budget = budget;
    this.sweep = ledgers != null ? new Sweep(topic, ledgers, threads) : null;
  }

  synchronized TopicAnswers answersIn(Session session) {
    if (answers == null || answers.session != session) {
      answers = new TopicAnswers(session, topic.getName(), topic.isPersistent(), budget);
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
    }
    return users > 0;
  }

  void tick() {
    TopicAnswers current = answers;
    if (current != null) {
      current.rules.retireUnused();
    }
  }
}
