package io.github.pulsarfilter.hook.model;

import io.github.pulsarfilter.hook.model.Counts.Count;
import io.github.pulsarfilter.proto.Action;
import io.github.pulsarfilter.proto.Miss;
import io.github.pulsarfilter.proto.Reads;
import io.github.pulsarfilter.proto.RuleStatus;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * The rules that apply to one consumer, and what follows from an answer. The daemon has the same
 * logic in Go, and internal/subscription/testdata/decisions.json binds the two.
 */
public final class ConsumerRules {
  /** The party that wants every message. */
  public static final RuleStatus ANYONE =
      RuleStatus.newBuilder()
          .setSelectsAll(true)
          .setCacheable(true)
          .setStable(true)
          .setReads(Reads.getDefaultInstance())
          .build();

  /** What is left of an entry once its drops are taken out. */
  public enum Outcome {
    /** Only messages for this consumer. So too for an entry that was not judged. */
    DELIVER,
    /** Some for this consumer, and some to leave. */
    MIXED,
    LEAVE,
    NOTHING
  }

  public final RuleStatus subscription;
  public final RuleStatus consumer;
  private final List<RuleStatus> rivals;
  private final long[] subscriptionNames;
  private final long[] consumerNames;

  /** An answer serves these only if it covers the rules up to this id. */
  public final long lastRule;

  /** An earlier answer for the same entry will do. */
  public final boolean cacheable;

  /** So will one for another entry with the same properties. */
  public final boolean repeatable;

  public ConsumerRules(RuleStatus subscription, RuleStatus consumer, List<RuleStatus> rivals) {
    this.subscription = subscription;
    this.consumer = consumer;
    subscriptionNames = nameKeysOf(subscription);
    consumerNames = nameKeysOf(consumer);
    this.rivals =
        !consumer.getSelectsAll() && consumer.getOnMiss() == Miss.MISS_DROP_UNWANTED
            ? rivals
            : List.of();
    List<RuleStatus> parties = new ArrayList<>(this.rivals);
    parties.add(subscription);
    parties.add(consumer);
    lastRule =
        parties.stream()
            .filter(party -> !party.getSelectsAll())
            .mapToLong(RuleStatus::getId)
            .max()
            .orElse(0);
    cacheable = parties.stream().allMatch(RuleStatus::getCacheable);
    repeatable =
        cacheable
            && parties.stream()
                .allMatch(party -> party.hasReads() || party.getLookups().hasReads());
  }

  private static long[] nameKeysOf(RuleStatus party) {
    return party.getNameKeysList().stream().mapToLong(Long::longValue).sorted().toArray();
  }

  public boolean acceptsEverything() {
    return lastRule == 0 && !subscription.getAppliesTtl();
  }

  /** Whether some message is undecided for this subscription or this consumer. */
  public boolean doubts(Answer answer) {
    return answer.selectionBy(subscription.getId()).doubts()
        || answer.selectionBy(consumer.getId()).doubts();
  }

  public boolean lackSchemaIn(Answer answer) {
    return answer.selectionBy(subscription.getId()).lacksSchema()
        || answer.selectionBy(consumer.getId()).lacksSchema();
  }

  /** Returns why a model that these rules need cannot be used, or nothing. */
  public String modelLackedIn(Answer answer) {
    String why = answer.selectionBy(subscription.getId()).lacksModel();
    return why.isEmpty() ? answer.selectionBy(consumer.getId()).lacksModel() : why;
  }

  /** Whether this consumer drops its misses while a rival has another selector. */
  public boolean dropsBesideDifferentRival() {
    return rivals.stream().anyMatch(rival -> rival.getId() != consumer.getId());
  }

  /**
   * Applies the clock and the ack set to an answer.
   *
   * @param pending a bitmap of the members not yet acknowledged, or null if none has been
   */
  public Outcome outcome(Answer answer, long nowMillis, long[] pending) {
    if (!answer.isJudged()) {
      return Outcome.DELIVER;
    }
    long anyDeliver = 0;
    long anyLeave = 0;
    for (int w = 0; w * 64 < answer.size; w++) {
      long kept = keptBySubscription(open(answer, pending, w), answer, w, nowMillis);
      long deliver = kept & possible(consumer, answer, w);
      anyDeliver |= deliver;
      anyLeave |= claimed(kept & ~deliver, answer, w);
    }
    if (anyLeave != 0) {
      return anyDeliver != 0 ? Outcome.MIXED : Outcome.LEAVE;
    }
    return anyDeliver != 0 ? Outcome.DELIVER : Outcome.NOTHING;
  }

  public Action actionFor(Outcome outcome) {
    return switch (outcome) {
      case DELIVER -> Action.ACTION_ACCEPT;
      case MIXED -> consumer.getOnMixed();
      case LEAVE -> consumer.getOnLeave();
      case NOTHING -> Action.ACTION_REJECT;
    };
  }

  /** Returns the members to deliver, whatever has been acknowledged. */
  public BitSet matches(Answer answer, long nowMillis) {
    long[] matches = new long[(answer.size + 63) / 64];
    for (int w = 0; w < matches.length; w++) {
      matches[w] =
          keptBySubscription(open(answer, null, w), answer, w, nowMillis)
              & possible(consumer, answer, w);
    }
    return BitSet.valueOf(matches);
  }

  /**
   * Counts the members that the subscription's selector keeps, whatever has expired or been
   * acknowledged.
   */
  public int kept(Answer answer) {
    int kept = 0;
    for (int w = 0; w * 64 < answer.size; w++) {
      kept += Long.bitCount(open(answer, null, w) & possible(subscription, answer, w));
    }
    return kept;
  }

  /** Counts the members that lack one of that selector's names. */
  public int lackingNames(Answer answer) {
    int lacking = 0;
    for (int w = 0; w * 64 < answer.size; w++) {
      lacking += Long.bitCount(open(answer, null, w) & answer.lackingAnyOf(subscriptionNames, w));
    }
    return lacking;
  }

  /** Returns the members to leave for another consumer, whatever has been acknowledged. */
  public BitSet left(Answer answer, long nowMillis) {
    long[] left = new long[(answer.size + 63) / 64];
    for (int w = 0; w < left.length; w++) {
      long kept = keptBySubscription(open(answer, null, w), answer, w, nowMillis);
      left[w] = claimed(kept & ~possible(consumer, answer, w), answer, w);
    }
    return BitSet.valueOf(left);
  }

  /** Whether any broker, at any time, finds the same {@link #matches} under these selectors. */
  public boolean matchesAreStable(Answer answer) {
    return subscription.getStable()
        && ownMatchesAreStable(answer)
        && !doubts(answer)
        && !(subscription.getAppliesTtl() && answer.expiresAt.length > 0);
  }

  /** The same, of the consumer's own selector alone. */
  public boolean ownMatchesAreStable(Answer answer) {
    return consumer.getStable() && !answer.selectionBy(consumer.getId()).doubts();
  }

  /**
   * Counts an entry that is accepted or rejected. A drop has the first cause that applies: the
   * subscription's selector, TTL, the consumer's selector, noLocal. An absent name can count as a
   * plain miss if the payload was not read.
   */
  public void count(Answer answer, long nowMillis, long[] pending, int bytes, Counts counts) {
    if (!answer.isJudged()) {
      counts.add(Count.UNDECIDED, 1);
      return;
    }
    long anyDeliver = 0;
    long anyOther = 0;
    for (int w = 0; w * 64 < answer.size; w++) {
      long open = open(answer, pending, w);
      long kept = keptBySubscription(open, answer, w, nowMillis);
      long deliver = kept & possible(consumer, answer, w);
      long dropped = open & ~deliver & ~claimed(kept & ~deliver, answer, w);
      long expired = dropped & ~kept & possible(subscription, answer, w);
      long local = dropped & kept & word(answer.selectionBy(consumer.getId()).local(), w);
      long missed = dropped & ~expired & ~local;
      long absent =
          (missed & ~kept & answer.lackingAnyOf(subscriptionNames, w))
              | (missed & kept & answer.lackingAnyOf(consumerNames, w));
      counts.add(Count.SELECTED, Long.bitCount(deliver));
      counts.add(Count.TTL, Long.bitCount(expired));
      counts.add(Count.NO_LOCAL, Long.bitCount(local));
      counts.add(Count.SELECTOR, Long.bitCount(missed & ~absent));
      counts.add(Count.ABSENT, Long.bitCount(absent));
      anyDeliver |= deliver;
      anyOther |= open & ~deliver;
    }
    if (anyDeliver == 0) {
      counts.rejected(bytes);
    } else {
      counts.add(anyOther != 0 ? Count.PARTIAL : Count.ACCEPT, 1);
    }
  }

  /** One word of the members that are still to be judged. */
  private static long open(Answer answer, long[] pending, int w) {
    long present = (-1L >>> Math.max(0, (w + 1) * 64 - answer.size)) & ~word(answer.absent, w);
    return pending != null && pending.length > 0 ? present & word(pending, w) : present;
  }

  private long keptBySubscription(long open, Answer answer, int w, long nowMillis) {
    long kept = open & possible(subscription, answer, w);
    return subscription.getAppliesTtl() ? kept & ~expired(answer.expiresAt, w, nowMillis) : kept;
  }

  private long claimed(long misses, Answer answer, int w) {
    if (misses == 0 || consumer.getOnMiss() == Miss.MISS_DROP) {
      return 0;
    }
    if (consumer.getOnMiss() != Miss.MISS_DROP_UNWANTED) {
      return misses;
    }
    long claimed = 0;
    for (RuleStatus rival : rivals) {
      claimed |= misses & possible(rival, answer, w);
    }
    return claimed;
  }

  private static long possible(RuleStatus party, Answer answer, int w) {
    return party.getSelectsAll() ? -1L : word(answer.selectionBy(party.getId()).possible(), w);
  }

  private static long expired(long[] expiresAt, int w, long nowMillis) {
    long word = 0;
    for (int i = w * 64; i < Math.min(expiresAt.length, (w + 1) * 64); i++) {
      if (expiresAt[i] > 0 && nowMillis >= expiresAt[i]) {
        word |= 1L << (i % 64);
      }
    }
    return word;
  }

  private static long word(long[] bitmap, int w) {
    return w < bitmap.length ? bitmap[w] : 0;
  }
}
