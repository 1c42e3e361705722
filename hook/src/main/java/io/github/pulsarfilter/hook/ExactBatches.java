package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.AckSets;
import io.github.pulsarfilter.hook.internals.Cursors;
import io.github.pulsarfilter.hook.internals.FinishedBatches;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.hook.internals.SurplusPermits;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/**
 * Acknowledges a batch's dropped members as it is sent, so that the consumer sees only the rest. It
 * also makes up for what clients get wrong with any batch that has members missing.
 */
final class ExactBatches {
  private static final String BATCH_INDEX_ACK = "filterd.batchIndexAck";
  private static final int MOST_RESTORED = 10_000;

  private record Sent(Audience audience, Place place, BitSet members) {}

  private final Subscription subscription;
  private final Settings settings;
  private final Notices notices;
  private final SurplusPermits surplus;
  private final FinishedBatches finished;
  private volatile Sent latest;

  // Guarded by the dispatcher's monitor.
  private final Set<Place> restored = new LinkedHashSet<>();
  private Audience examined;
  private boolean wanted;
  private boolean allowed;

  ExactBatches(Subscription subscription, Settings settings, Notices notices) {
    this.subscription = subscription;
    this.settings = settings;
    this.notices = notices;
    this.surplus =
        new SurplusPermits(
            subscription,
            () ->
                notices.once(
                    "exact permits",
                    "a consumer ran out of permits, and is no longer charged for the members"
                        + " missing from a batch"));
    this.finished = new FinishedBatches(subscription);
  }

  /**
   * Prepares a batch that the offer has accepted and that is about to be sent, under the
   * dispatcher's monitor. Returns REJECT if it turns out to be wholly acknowledged.
   *
   * @param pending a bitmap of the members not yet acknowledged, or null if none has been
   */
  FilterResult accept(
      Audience audience,
      Consumer consumer,
      Entry entry,
      Offer offer,
      Answer answer,
      long nowMillis,
      long[] pending) {
    examine(audience);
    if (!settings.exactBatches() || (!wanted && pending == null)) {
      return FilterResult.ACCEPT;
    }
    Place place = new Place(entry.getLedgerId(), entry.getEntryId());
    long[] members = pending;
    if (allowed) {
      BitSet dropped = BitSet.valueOf(offer.dropped(answer, nowMillis, pending));
      if (!dropped.isEmpty() && (pending != null || hasRoom())) {
        BitSet rest = pending != null ? BitSet.valueOf(pending) : allOf(answer);
        rest.andNot(dropped);
        AckSets.keepOnly(subscription, place, rest);
        members = Cursors.pendingMembers(subscription, entry);
        if (members != null) {
          Metrics.EXACT_DROPPED.inc(dropped.cardinality());
          restored.remove(place);
          latest = new Sent(audience, place, rest);
        } else if (Cursors.hasAcknowledged(subscription, place)) {
          // A client acknowledged the rest meanwhile. With no ack set, all would be sent again.
          return FilterResult.REJECT;
        }
      }
    } else if (wanted && pending != null && !isSafe(consumer)) {
      restore(place, offer, answer, nowMillis, BitSet.valueOf(pending));
      members = Cursors.pendingMembers(subscription, entry);
    }
    if (members != null) {
      finished.watch(consumer);
      if (Clients.returnsSurplusPermits(consumer.cnx().getClientVersion())) {
        surplus.take(consumer, entry, members);
      }
    }
    return FilterResult.ACCEPT;
  }

  /** Whether this audience's batches are made exact. Call it under the dispatcher's monitor. */
  boolean areAllowed(Audience audience) {
    examine(audience);
    return allowed;
  }

  /** Runs often, outside the dispatcher's monitor. */
  void tick() {
    if (!subscription.getTopic().isPersistent()) {
      if ("true".equals(exactIn(subscription.getSubscriptionProperties()))) {
        sayWhole("non-persistent", "the topic is not persistent");
      }
      return;
    }
    finishAfterCumulativeAck();
    finished.tick();
    surplus.tick();
  }

  private void examine(Audience audience) {
    if (audience == examined) {
      return;
    }
    String exact = exactIn(audience.properties());
    if (exact != null && !exact.equals("true") && !exact.equals("false")) {
      sayWhole("value", Keys.EXACT + " is neither true nor false");
    }
    wanted = "true".equals(exact) && brokerAllows();
    allowed =
        wanted
            && !audience.dryRun()
            && audience.consumers().stream().allMatch(this::consumerAllows);
    examined = audience;
  }

  private static String exactIn(Map<String, String> properties) {
    return properties != null ? properties.get(Keys.EXACT) : null;
  }

  static boolean isSupported() {
    return AckSets.isSupported() && FinishedBatches.isSupported() && SurplusPermits.isSupported();
  }

  private boolean brokerAllows() {
    if (!settings.exactBatches()) {
      return sayWhole("setting", "the broker has filterdExactBatchesEnabled=false");
    }
    if (!isSupported()) {
      return sayWhole("broker", "the broker has internals that the plugin does not know");
    }
    return AckSets.areKept(subscription)
        || sayWhole("index", "the broker has acknowledgmentAtBatchIndexLevelEnabled=false");
  }

  private boolean consumerAllows(Consumer consumer) {
    if (consumer.readCompacted()) {
      // The cursor ignores acknowledgements for what such a consumer reads behind it.
      return sayWhole("compacted", describe(consumer) + " reads the compacted topic");
    }
    return isSafe(consumer)
        || sayWhole(
            "client",
            describe(consumer)
                + " might never acknowledge an exact batch; turn on its batch-index"
                + " acknowledgement and give it the property "
                + BATCH_INDEX_ACK
                + "=true");
  }

  private static boolean isSafe(Consumer consumer) {
    return "true".equals(consumer.getMetadata().get(BATCH_INDEX_ACK))
        || Clients.finishesPartialBatches(consumer.cnx().getClientVersion());
  }

  /** The broker limits what a consumer leaves unacknowledged only on Shared and Key_Shared. */
  private boolean hasRoom() {
    return !AckSets.areTooMany(subscription)
        || sayWhole(
            "room", "as many batches as maxUnackedMessagesPerSubscription are unacknowledged");
  }

  /**
   * Makes a batch whole again for a consumer that might never acknowledge it otherwise. That is
   * done only if all that is missing is to be dropped, so nothing wanted comes twice; and only
   * once, since the consumer may be acknowledging those members itself.
   */
  private void restore(Place place, Offer offer, Answer answer, long nowMillis, BitSet pending) {
    BitSet settled = allOf(answer);
    settled.andNot(pending);
    settled.andNot(BitSet.valueOf(offer.dropped(answer, nowMillis, null)));
    if (settled.isEmpty() && restored.add(place)) {
      AckSets.forget(subscription, place, pending);
      if (restored.size() > MOST_RESTORED) {
        restored.remove(restored.iterator().next());
      }
    }
  }

  /**
   * A cumulative acknowledgement replaces the ack set, which revives the dropped members after it.
   * The next one covers them, but the latest batch would stay in the backlog.
   */
  private void finishAfterCumulativeAck() {
    Sent sent = latest;
    if (sent != null && sent.audience.isCurrent()) {
      AckSets.finishIfNoneIsPending(subscription, sent.place, sent.members);
    }
  }

  private static BitSet allOf(Answer answer) {
    BitSet all = new BitSet(answer.size);
    all.set(0, answer.size);
    return all;
  }

  private static String describe(Consumer consumer) {
    return "consumer %.80s (%.80s)"
        .formatted(consumer.consumerName(), consumer.cnx().getClientVersion());
  }

  /** Returns false, for the checks that end in it. */
  private boolean sayWhole(String kind, String reason) {
    notices.once("exact " + kind, "batches are sent whole, not exact: " + reason);
    return false;
  }
}
