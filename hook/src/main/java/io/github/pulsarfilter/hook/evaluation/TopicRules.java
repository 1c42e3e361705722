package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.daemon.Session;
import io.github.pulsarfilter.proto.AddRule;
import io.github.pulsarfilter.proto.RuleStatus;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** One topic's rules in one session. */
public final class TopicRules {
  /** Long enough for a consumer to reconnect and find its answers still cached. */
  private static final long UNUSED_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(2);

  /**
   * What holds for a request that is sent from now on.
   *
   * @param lastRule its answers cover every live rule up to this id
   * @param payload when those rules need a single message's payload
   */
  record RuleSet(long lastRule, PayloadNeeds payload, PropertyCache byProperties) {}

  private final Session session;
  private final String topic;
  private final Clock clock;
  private final CacheBudget.Share budget;
  private final Map<RuleKey, Rule> newest = new HashMap<>();
  private final Map<Rule, RuleKey> rules = new LinkedHashMap<>(); // in order of id
  private volatile RuleSet ruleSet;

  /** Counts the rules that have been retired or have got a successor. */
  volatile long changes;

  TopicRules(Session session, String topic, CacheBudget.Share budget, Clock clock) {
    this.clock = clock;
    this.session = session;
    this.topic = topic;
    this.budget = budget;
  }

  /** Returns the rule, and sends it if it is new. */
  synchronized Rule rule(RuleKey key) {
    Rule rule = newest.containsKey(key) ? newest.get(key) : add(key);
    rule.neededAt = clock.nanos();
    return rule;
  }

  private Rule add(RuleKey key) {
    Rule rule = new Rule(session.nextId(), clock.nanos());
    newest.put(key, rule);
    rules.put(rule, key);
    send(key, rule);
    return rule;
  }

  private synchronized void renew(RuleKey key, Rule outdated) {
    if (newest.get(key) == outdated) {
      outdated.successor = add(key);
      changes++;
    }
  }

  private void send(RuleKey key, Rule rule) {
    AddRule request =
        AddRule.newBuilder()
            .setId(rule.id)
            .setTopic(topic)
            .setRole(key.role())
            .setSubscriptionType(key.type())
            .putAllSettings(key.settings())
            .build();
    session
        .addRule(request, () -> renew(key, rule))
        .whenComplete(
            (status, failure) -> {
              if (failure != null) {
                rule.status.completeExceptionally(failure);
                return;
              }
              synchronized (this) {
                ruleSet = null;
                rule.neededAt = clock.nanos();
                rule.status.complete(status);
              }
            });
  }

  public synchronized int count() {
    return rules.size();
  }

  /** Covers every rule whose status has come. */
  RuleSet ruleSet() {
    RuleSet current = ruleSet;
    return current != null ? current : newRuleSet();
  }

  private synchronized RuleSet newRuleSet() {
    if (ruleSet == null) {
      long lastRule = 0;
      List<RuleStatus> usable = new ArrayList<>();
      for (Rule rule : rules.keySet()) {
        if (!rule.status.isDone() || rule.status.isCompletedExceptionally()) {
          break;
        }
        lastRule = rule.id;
        if (rule.status.join().getError().isEmpty()) {
          usable.add(rule.status.join());
        }
      }
      ruleSet = new RuleSet(lastRule, new PayloadNeeds(usable), new PropertyCache(usable, budget));
    }
    return ruleSet;
  }

  /** Also forgets the rules that the daemon had no room for, so that they are sent again. */
  void retireUnused() {
    long now = clock.nanos();
    retire(
        rule ->
            rule.status.isDone()
                && !rule.status.isCompletedExceptionally()
                && (now - rule.neededAt > UNUSED_NANOS
                    || (rule.successor != null && now - rule.successor.sentAt > RETRY_NANOS)
                    || (rule.status.join().getRetryable() && now - rule.sentAt > RETRY_NANOS)));
  }

  void retireAll() {
    retire(rule -> true);
  }

  private synchronized void retire(Predicate<Rule> isOver) {
    for (var each = rules.entrySet().iterator(); each.hasNext(); ) {
      Map.Entry<Rule, RuleKey> keyed = each.next();
      Rule rule = keyed.getKey();
      if (isOver.test(rule)) {
        rule.retired = true;
        changes++;
        newest.remove(keyed.getValue(), rule);
        each.remove();
        ruleSet = null;
        session.removeRule(rule.id);
      }
    }
  }
}
