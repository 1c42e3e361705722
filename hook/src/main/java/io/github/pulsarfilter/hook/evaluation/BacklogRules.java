package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.proto.RuleStatus;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The rules of some of a topic's subscriptions, for judging entries ahead of any consumer. */
public final class BacklogRules {
  private static final ConsumerRules KEEP_ALL =
      new ConsumerRules(ConsumerRules.ANYONE, ConsumerRules.ANYONE, List.of());

  private final TopicAnswers answers;
  private final List<Rule> rules;

  private BacklogRules(TopicAnswers answers, List<Rule> rules) {
    this.answers = answers;
    this.rules = rules;
  }

  /** Sends those that are new. Call only once the daemon has answered. */
  public static CompletableFuture<BacklogRules> of(
      TopicEvaluation topic, List<Map<String, String>> properties) {
    TopicAnswers answers = topic.answersIn(topic.tenant.session());
    List<Rule> rules =
        properties.stream().map(each -> answers.rules.rule(RuleKey.ofBacklog(each))).toList();
    return CompletableFuture.allOf(
            rules.stream().map(rule -> rule.status).toArray(CompletableFuture<?>[]::new))
        .thenApply(unused -> new BacklogRules(answers, rules));
  }

  /** Whether two sets of properties get the same answers. */
  public static boolean areAlike(Map<String, String> one, Map<String, String> other) {
    return one == other || RuleKey.ofBacklog(one).equals(RuleKey.ofBacklog(other));
  }

  /** Keeps the answers from every cache. The buffers are free once this returns. */
  public Window judge(Range range, EntryFrame[] frames) {
    return answers.judgeAlone(range, frames);
  }

  /**
   * Returns one subscription's, or null if the daemon had no room for it or has forgotten it. Call
   * after the answers have come. A wrong selector keeps everything.
   */
  public ConsumerRules of(int index) {
    RuleStatus status = rules.get(index).status.join();
    if (rules.get(index).retired || status.getRetryable()) {
      return null;
    }
    return status.getError().isEmpty()
        ? new ConsumerRules(status, ConsumerRules.ANYONE, List.of())
        : KEEP_ALL;
  }
}
