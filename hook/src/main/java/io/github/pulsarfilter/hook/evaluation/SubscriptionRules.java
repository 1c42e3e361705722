package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.proto.Miss;
import io.github.pulsarfilter.proto.RuleStatus;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The rules for each consumer of one snapshot, in one session. Once accepted they never change. */
public final class SubscriptionRules {
  private record Sent(Rule subscription, Rule consumer) {}

  public final SubscriptionSnapshot snapshot;
  public final TopicAnswers answers;

  private final Map<Consumer, Sent> sent = new LinkedHashMap<>();
  private final Rule common;
  private final Rule[] rules;

  // These are set before another thread sees this.
  private final Map<Consumer, ConsumerRules> byConsumer = new HashMap<>();
  private ConsumerRules ofAnyone;
  private final Map<Long, BitSet> consumersByRule = new HashMap<>();
  private final BitSet consumersOfAll = new BitSet();
  private long lastRule;
  private boolean cacheable;
  private boolean repeatable;
  private boolean allowSweeping;
  private boolean dropsAreFinal;

  /**
   * The topic's count of changes when none of these rules had one, so that no entry costs a step
   * for each.
   */
  private volatile long intactAt = -1;

  /** Sends the rules that are new. Use it only once their statuses have come. */
  SubscriptionRules(SubscriptionSnapshot snapshot, TopicAnswers answers) {
    this.snapshot = snapshot;
    this.answers = answers;
    Map<String, String> properties = snapshot.properties();
    for (Consumer consumer : snapshot.consumers()) {
      if (snapshot.isFiltered(consumer)) {
        Rule ofSubscription = answers.rules.rule(RuleKey.ofSubscription(properties, consumer));
        sent.put(
            consumer,
            new Sent(ofSubscription, answers.rules.rule(RuleKey.ofConsumer(properties, consumer))));
      }
    }
    common =
        sent.isEmpty()
            ? answers.rules.rule(RuleKey.ofSubscription(properties, null))
            : sent.values().iterator().next().subscription;
    Set<Rule> all = new TreeSet<>(Comparator.comparingLong(rule -> rule.id));
    all.add(common);
    sent.values().forEach(its -> all.addAll(List.of(its.subscription, its.consumer)));
    rules = all.toArray(Rule[]::new);
  }

  /** Returns null once the daemon has said what it makes of the rules. */
  Undecided awaitStatuses(Waiter waiter, boolean mayPause) {
    Rule newest = rules[rules.length - 1]; // statuses come in order
    Undecided late = waiter.await(answers.session, newest.status, newest.sentAt, mayPause);
    if (late == null) {
      readStatuses();
    }
    return late;
  }

  /** The same, with no wait. */
  CompletableFuture<SubscriptionRules> whenAccepted(Executor thread) {
    return rules[rules.length - 1].status.thenApplyAsync(
        unused -> {
          readStatuses();
          return this;
        },
        thread);
  }

  private void readStatuses() {
    List<RuleStatus> rivals = new ArrayList<>();
    for (Rule rule : sent.values().stream().map(Sent::consumer).distinct().toList()) {
      rivals.add(status(rule).getError().isEmpty() ? status(rule) : ConsumerRules.ANYONE);
    }
    boolean allFiltered = sent.size() == snapshot.consumers().size();
    if (!allFiltered) {
      rivals.add(ConsumerRules.ANYONE);
    }
    sent.forEach(
        (consumer, its) ->
            byConsumer.put(
                consumer,
                new ConsumerRules(status(its.subscription), status(its.consumer), rivals)));
    ofAnyone = new ConsumerRules(status(common), ConsumerRules.ANYONE, List.of());
    List<ConsumerRules> usable = new ArrayList<>(byConsumer.values());
    usable.add(ofAnyone);
    usable.removeIf(each -> !each.consumer.getError().isEmpty());
    lastRule = usable.stream().mapToLong(each -> each.lastRule).max().orElse(0);
    cacheable = usable.stream().allMatch(each -> each.cacheable);
    repeatable = usable.stream().allMatch(each -> each.repeatable);
    allowSweeping = cacheable && snapshot.consumers().stream().noneMatch(Consumer::readsCompacted);
    dropsAreFinal =
        allFiltered
            && !snapshot.dryRun()
            && status(common).getMissesAreFinal()
            && sent.values().stream().allMatch(its -> its.subscription == common);
    for (int i = 0; i < snapshot.consumers().size(); i++) {
      RuleStatus own = of(snapshot.consumers().get(i)).consumer;
      (own.getSelectsAll()
              ? consumersOfAll
              : consumersByRule.computeIfAbsent(own.getId(), id -> new BitSet()))
          .set(i);
    }
  }

  private static RuleStatus status(Rule rule) {
    return rule.status.getNow(null);
  }

  /** An answer serves every consumer if it covers the rules up to this id. */
  public long lastRule() {
    return lastRule;
  }

  /** A consumer that is null or not filtered wants all that the subscription keeps. */
  public ConsumerRules of(Consumer consumer) {
    return byConsumer.getOrDefault(consumer, ofAnyone);
  }

  /** Lists the consumers whose own selectors may want some of an entry, in a step for each. */
  public List<Consumer> candidatesFor(Answer answer) {
    if (!answer.isJudged()) {
      return snapshot.consumers();
    } else if (answer.isMissedByAll() && consumersOfAll.isEmpty()) {
      return List.of();
    }
    BitSet indexes = (BitSet) consumersOfAll.clone();
    answer.forEachRule(rule -> indexes.or(consumersByRule.getOrDefault(rule, consumersOfAll)));
    List<Consumer> candidates = new ArrayList<>(indexes.cardinality());
    for (int i = indexes.nextSetBit(0); i >= 0; i = indexes.nextSetBit(i + 1)) {
      candidates.add(snapshot.consumers().get(i));
    }
    return candidates;
  }

  /** Whether no consumer drops what its own selector misses. */
  public boolean allLeaveTheirMisses() {
    return byConsumer.values().stream()
        .allMatch(each -> each.consumer.getOnMiss() == Miss.MISS_LEAVE);
  }

  /** Returns a selector's error, or the lack of a model if there is an answer; or null. */
  Undecided obstacleTo(ConsumerRules own, Answer answer) {
    RuleStatus status = own.subscription.getError().isEmpty() ? own.consumer : own.subscription;
    if (!status.getError().isEmpty()) {
      // Another daemon may know more of the language, and this one may find room.
      Reason reason = status.getRetryable() ? Reason.RULE_LIMIT : Reason.BAD_SELECTOR;
      String whose = status == own.subscription ? "the subscription's " : "a consumer's ";
      return new Undecided(reason, whose + status.getError(), this::areSuperseded);
    }
    String why = answer != null ? own.modelLackedIn(answer) : "";
    return why.isEmpty() ? null : new Undecided(Reason.NO_MODEL, why, this::areSuperseded);
  }

  boolean serveSomeConsumer() {
    return snapshot.consumers().stream().anyMatch(each -> !isRefusedFor(each));
  }

  /** Whether the daemon has refused a selector that a consumer needs. */
  public boolean isRefusedFor(Consumer consumer) {
    return obstacleTo(of(consumer), null) != null;
  }

  /** Returns the rules whose rejections may be acknowledged ahead of the cursor, or null. */
  public ConsumerRules finalDrops() {
    return dropsAreFinal ? ofAnyone : null;
  }

  public boolean applyTtl() {
    return ofAnyone.subscription.getAppliesTtl();
  }

  /** Whether an entry's answer never changes. */
  public boolean areCacheable() {
    return cacheable;
  }

  /** Whether the answer for another entry with the same properties will do. */
  boolean areRepeatable() {
    return repeatable;
  }

  /** Whether a position names an answer. In a compacted read one can hold different bytes. */
  public boolean allowSweeping() {
    return allowSweeping;
  }

  /** Whether any of these rules, and not only another subscription's, waits for the schema. */
  boolean lackSchemaIn(Answer answer) {
    return answer.lacksSchema()
        && Arrays.stream(rules).anyMatch(rule -> answer.selectionBy(rule.id).lacksSchema());
  }

  boolean dropBesideDifferentRival() {
    return byConsumer.values().stream().anyMatch(ConsumerRules::dropsBesideDifferentRival);
  }

  /** Whether the session, the snapshot and the rules are all as they were. */
  public boolean stand() {
    return answers.session.isOpen() && snapshot.isCurrent() && !areSuperseded();
  }

  /** Whether the daemon still has all of these rules. See {@link Rule#retired}. */
  boolean areLive() {
    return areIntact() || Arrays.stream(rules).noneMatch(rule -> rule.retired);
  }

  /** Whether the same selectors, sent again, may get other answers: as when a model has changed. */
  public boolean areSuperseded() {
    return !areIntact() || answers.session.hasEnded();
  }

  private boolean areIntact() {
    long changes = answers.rules.changes;
    if (changes != intactAt
        && Arrays.stream(rules).noneMatch(rule -> rule.retired || rule.successor != null)) {
      intactAt = changes;
      return true;
    }
    return changes == intactAt;
  }

  /** Covers successors too, so that an idle subscription's models stay trained. */
  void keepAlive() {
    long now = answers.clock.nanos();
    for (Rule first : rules) {
      for (Rule rule = first; rule != null; rule = rule.successor) {
        rule.neededAt = now;
      }
    }
  }
}
