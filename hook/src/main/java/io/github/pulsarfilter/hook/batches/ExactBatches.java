package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.batches.Recipient.Kind;
import io.github.pulsarfilter.hook.broker.Acknowledger;
import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.ConsumerRules.Outcome;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Counts.Count;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Members;
import io.github.pulsarfilter.hook.model.Outgoing;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.telemetry.Health;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/**
 * Has each consumer of one subscription sent only its own members of a batch, and acknowledges the
 * dropped ones. The subscription's lock guards it.
 */
public final class ExactBatches {
  /** The daemon opens no batch with more. */
  private static final int MAX_MEMBERS = 1 << 17;

  // A thin copy must save this many bytes, and one part in so many.
  private static final int LEAST_SAVING = 512;
  private static final int LEAST_SAVED_PART = 4;

  /**
   * What Java and C++ call a Reader's subscription. Nothing else tells it from a non-durable
   * consumer that has reconnected, and may hand messages back.
   */
  private static final Pattern READERS_NAME = Pattern.compile("(.*-)?reader-[0-9a-f]{10}");

  private final Subscription subscription;
  private final Broker broker;
  private final SentBatches sent; // null if nothing is translated
  private final Acknowledger acknowledger;
  private final SubscriptionLog log;
  private final Health health;
  private final boolean isNamedByAReader;

  /** Only those whose connections are in our reach. */
  private final Map<Consumer, Recipient> recipients = new HashMap<>();

  private SubscriptionSnapshot snapshot;
  private boolean examined;
  private boolean wanted;
  private boolean needsRecord;

  public ExactBatches(
      Subscription subscription,
      Broker broker,
      SentBatches sent,
      Acknowledger acknowledger,
      SubscriptionLog log,
      Health health) {
    this.health = health;
    this.subscription = subscription;
    this.broker = broker;
    this.sent = sent;
    this.acknowledger = acknowledger;
    this.log = log;
    isNamedByAReader = READERS_NAME.matcher(subscription.name()).matches();
  }

  /** Call when the consumers or the properties have changed. */
  public void follow(SubscriptionSnapshot current) {
    snapshot = current;
    examined = false;
  }

  /** It waits for the first batch, so that single messages cost nothing. */
  private void examine() {
    if (examined) {
      return;
    }
    Map<String, String> properties = snapshot.properties();
    recipients.clear();
    boolean inReach =
        sent != null
            || (!subscription.topic().isPersistent()
                && broker.supported().contains(Feature.EXACT_BATCHES));
    for (Consumer consumer : snapshot.consumers()) {
      if (inReach && consumer.intercept()) {
        recipients.put(consumer, Recipient.of(consumer, subscription));
      }
    }
    wanted = isWanted(properties) && !snapshot.dryRun();
    needsRecord =
        wanted
            && recipients.values().stream()
                .anyMatch(each -> isExactFor(each) && (each.kind() == Kind.PLAIN || each.shares()));
    if (sent != null) {
      List<Object> language =
          Arrays.asList(
              broker.settings().ofVerdicts(),
              properties.get(Keys.DIALECT),
              properties.get(Keys.PLAIN_NAMES));
      sent.follow(
          RepackRecord.digest(List.of(language, new TreeMap<>(Keys.forDaemon(properties)))),
          RepackRecord.digest(language));
      if (broker.keepsAckSets()
          && broker.obstacleTo(Feature.EXACT_BATCHES) == null
          && !snapshot.dryRun()
          && (wanted
              || snapshot.consumers().stream().anyMatch(each -> Keys.selects(each.metadata())))) {
        subscription.ackSets().enable();
      }
    }
    examined = true;
  }

  private boolean isWanted(Map<String, String> properties) {
    String exact = Keys.chosenIn(properties, Keys.EXACT);
    if (exact != null && !exact.matches("(?i)true|false")) {
      log.once("exact value", Keys.EXACT + " is neither true nor false, and is ignored");
    } else if (exact != null) {
      return Boolean.parseBoolean(exact);
    }
    String dialect = Keys.chosenIn(properties, Keys.DIALECT);
    return !"starlight"
        .equalsIgnoreCase(
            (dialect != null
                    ? dialect
                    : broker.settings().ofVerdicts().getOrDefault(Settings.DIALECT, ""))
                .strip());
  }

  private boolean isExactFor(Recipient to) {
    return wanted && to != null && to.kind() != Kind.WHOLE && obstacleTo(to) == null;
  }

  private String obstacleTo(Recipient to) {
    String obstacle =
        broker.obstacleTo(
            to != null && to.kind() == Kind.PLAIN
                ? Feature.REPACKED_BATCHES
                : Feature.EXACT_BATCHES);
    if (obstacle != null || to == null) {
      return obstacle != null
          ? obstacle
          : "the cursor or a consumer's connection is out of the plugin's reach";
    }
    if (to.kind() == Kind.DECLARED && sent == null) {
      return "the topic is not persistent";
    }
    return to.kind() == Kind.DECLARED && !broker.keepsAckSets()
        ? "the broker has acknowledgmentAtBatchIndexLevelEnabled=false"
        : null;
  }

  /**
   * Whether a consumer that does not check can be sent its own members of a batch, while others'
   * stay.
   */
  public boolean mayShare(Consumer consumer) {
    Recipient to = recipients.get(consumer);
    return examined
        && isExactFor(to)
        && to.shares()
        && broker.keepsAckSets()
        && sent.hasRoomForRecord();
  }

  /**
   * Call before the decision on a batch. Returns the write that the batch must wait for, or null.
   *
   * @param judged null if no selector applies
   */
  public CompletableFuture<Void> record(FilterCall call, Judged judged) {
    examine();
    return needsRecord && sent != null && !sent.isRecorded() && goesInPart(call, judged)
        ? sent.record()
        : null;
  }

  private boolean goesInPart(FilterCall call, Judged judged) {
    if (judged == null) { // an earlier selector's drops, if shown, would not come again
      return sent.isGuarded() && subscription.cursor().ackSet(call.position()) != null;
    }
    ConsumerRules rules = judged.rules().of(call.consumer());
    return judged.answer().isJudged()
        && judged.outcomeFor(rules) != Outcome.NOTHING
        && (judged.pending() != null
            || rules.matches(judged.answer(), judged.nowMillis()).cardinality()
                < judged.answer().size);
  }

  /**
   * The last step for a batch that is accepted. Returns false if it is wholly acknowledged.
   *
   * @param judged null if it is delivered unjudged
   */
  public boolean send(FilterCall call, Judged judged, Counts counts) {
    examine();
    Recipient to = recipients.get(call.consumer());
    int size = call.messages();
    if (size < 1 || size > MAX_MEMBERS) {
      return true;
    } else if (call.consumer() == null) {
      sendToAnyone(call, size);
      return true;
    }
    boolean opened = judged != null && judged.answer().isJudged();
    boolean getsMisses = opened && (to == null || !to.checks());
    if (getsMisses && wanted && obstacleTo(to) != null) {
      sayWhole(obstacleTo(to));
    } else if (getsMisses && !wanted && goesInPart(call, judged)) {
      health.sentWhole(
          Health.CHOSEN,
          "batches go whole with filterd.exact=false, and by default in the starlight dialect");
    }
    if (to == null) {
      return true;
    }
    Members known = opened ? judged.answer().members : Members.NONE;
    Selection batch = select(call, opened ? judged : null, to);
    if (sent == null) {
      BatchView view = new BatchView(size, batch.matches(), batch.matches());
      byte[] copy = view.renumbers() ? copy(call, view, known) : null;
      if (copy != null) {
        sendAs(call, new Outgoing(view, copy), counts);
      }
      return true;
    }
    boolean goes = sendStored(call, to, batch, known, counts);
    if (opened && to.checks() && !broker.keepsAckSets()) {
      rememberDrops(call, judged);
    }
    return goes;
  }

  /**
   * A backlog analysis has hidden the consumer, so any of them may acknowledge the stored batch.
   */
  private void sendToAnyone(FilterCall call, int size) {
    if (sent != null) {
      Selection all = Selection.ofAll(call.position(), size, Bits.below(size), false);
      recipients.keySet().stream()
          .map(each -> sent.sending(each, all, BatchView.whole(size), null, false))
          .min(Comparator.comparingInt(Outgoing::maxRedeliveries))
          .filter(least -> !least.keepsHeader() && call.entry().canSendAs())
          .ifPresent(call.entry()::sendAs);
    }
  }

  /**
   * On Shared, a consumer that checks hands its misses back, since only the broker knows whether
   * another wants them. A cursor without ack sets would have that go on for ever.
   */
  private void rememberDrops(FilterCall call, Judged judged) {
    if (!snapshot.dryRun() && broker.obstacleTo(Feature.EXACT_BATCHES) == null) {
      ConsumerRules rules = judged.rules().of(call.consumer());
      BitSet matches = rules.matches(judged.answer(), judged.nowMillis());
      BitSet left = rules.left(judged.answer(), judged.nowMillis());
      sent.keepOnly(call.consumer(), call.position(), Bits.either(matches, left));
    }
  }

  private Selection select(FilterCall call, Judged judged, Recipient to) {
    Position position = call.position();
    int size = call.messages();
    BitSet pending =
        Bits.pending(
            judged != null ? judged.pending() : subscription.cursor().ackSet(position), size);
    if (judged == null || !call.entry().canSendAs()) {
      return Selection.ofAll(position, size, pending, false);
    }
    ConsumerRules rules = judged.rules().of(call.consumer());
    BitSet matches = rules.matches(judged.answer(), judged.nowMillis());
    BitSet left = rules.left(judged.answer(), judged.nowMillis());
    // A dry run leaves nothing for others, where a delivery from before it may have.
    boolean ownIsStable = rules.ownMatchesAreStable(judged.answer()) && !snapshot.dryRun();
    if (!isExactFor(to)) {
      // It would wait for drops that have been acknowledged for another consumer.
      boolean revives =
          to.kind() == Kind.WHOLE && wanted && Bits.covers(pending, Bits.either(matches, left));
      return Selection.ofAll(position, size, revives ? Bits.below(size) : pending, ownIsStable);
    } else if (to.checks()) { // it hands the others' members back itself
      return new Selection(
          position, size, Bits.either(matches, left), new BitSet(), pending, false, ownIsStable);
    }
    // A compacted read has other members at the same position.
    boolean stable = rules.matchesAreStable(judged.answer()) && !call.consumer().readsCompacted();
    return new Selection(
        position, size, matches, Bits.both(left, pending), pending, stable, ownIsStable);
  }

  private boolean sendStored(
      FilterCall call, Recipient to, Selection selected, Members known, Counts counts) {
    Selection batch = selected;
    boolean crowded = !batch.matchesAll() && subscription.ackSets().areTooMany();

    if (crowded && to.kind() == Kind.DECLARED) {
      sayWhole("as many batches as maxUnackedMessagesPerSubscription are unacknowledged");
      batch = batch.ofAll();
    } else if (to.kind() == Kind.PLAIN && !batch.matchesAll() && !sent.isGuarded()) {
      sayWhole("the topic's property " + StoredRecords.KEY + " is full");
      batch = batch.ofAll();
    }
    BatchView view =
        sent.choose(
            call.consumer(), batch, isExactFor(to) && (sent.isRecorded() || !batch.matchesAll()));
    byte[] copy = view.renumbers() ? copy(call, view, known) : thinCopy(call, view, known);
    if (copy == null && view.renumbers()) {
      batch = batch.ofAll();
      view = sent.unrepacked(batch);
    }
    boolean readsOnce = to.kind() == Kind.READER && isNamedByAReader;
    if (!crowded && !drop(call, batch, readsOnce && view.hidden() > 0)) {
      return false;
    }
    Outgoing outgoing =
        readsOnce
            ? new Outgoing(view, copy)
            : sent.sending(call.consumer(), batch, view, copy, call.entry().canSendAs());
    boolean asStored =
        copy == null
            && view.hidden() == 0
            && outgoing.keepsHeader()
            && subscription.cursor().ackSet(call.position()) == null;
    if (!asStored && call.entry().canSendAs()) {
      sendAs(call, outgoing, counts);
    }
    return true;
  }

  /** Returns false if a client has acknowledged the rest meanwhile. */
  private boolean drop(FilterCall call, Selection batch, boolean all) {
    BitSet rest = Bits.either(batch.wanted(), batch.left());
    int dropped = batch.pending().cardinality() - rest.cardinality();
    Metrics.EXACT_DROPPED.inc(dropped);
    if (all) { // a Reader is sent nothing twice, and some would never acknowledge this
      acknowledger.acknowledge(call.snapshot(), List.of(new Rejection(call.position(), 1, 0)));
    } else if (dropped > 0 && broker.keepsAckSets()) {
      acknowledger.keepOnly(call.position(), rest);
      Cursor cursor = subscription.cursor();
      return cursor.ackSet(call.position()) != null
          || call.consumer().readsCompacted()
          || !cursor.isAcknowledged(call.position());
    }
    return true;
  }

  private byte[] copy(FilterCall call, BatchView view, Members known) {
    byte[] copy =
        call.entry().canSendAs() ? broker.repacker().copy(call.entry(), view, known) : null;
    if (copy == null) {
      sayWhole("a batch is damaged, or its copy would be over maxMessageSize");
    }
    return copy;
  }

  private byte[] thinCopy(FilterCall call, BatchView view, Members known) {
    int stored = call.entry().data().readableBytes();
    int least = Math.max(LEAST_SAVING, stored / LEAST_SAVED_PART);
    if (!wanted
        || !call.entry().canSendAs()
        || stored <= least
        || view.hidden() * LEAST_SAVED_PART < view.size()
        || broker.obstacleTo(Feature.THIN_BATCHES) != null) {
      return null;
    }
    byte[] copy = broker.repacker().copy(call.entry(), view, known);
    return copy != null && stored - copy.length >= least ? copy : null;
  }

  private static void sendAs(FilterCall call, Outgoing outgoing, Counts counts) {
    if (outgoing.bytes() != null) {
      Metrics.THIN_BATCHES.inc();
      counts.add(
          Count.THINNED_BYTES,
          Math.max(0, call.entry().data().readableBytes() - outgoing.bytes().length));
    }
    call.entry().sendAs(outgoing);
  }

  private void sayWhole(String reason) {
    log.once("exact " + reason, "batches are sent whole, not exact: " + reason);
    health.sentWhole("obstacle", "batches go whole, since " + reason);
  }
}
