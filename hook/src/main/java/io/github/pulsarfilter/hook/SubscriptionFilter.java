package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.TopicAnswers.Found;
import io.github.pulsarfilter.hook.internals.Cursors;
import io.github.pulsarfilter.hook.internals.Dispatchers;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.hook.internals.PutBack;
import io.github.pulsarfilter.proto.Action;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;
import org.apache.pulsar.common.api.proto.CommandSubscribe.SubType;

/** Filters one subscription's entries, for as long as it has consumers. */
final class SubscriptionFilter {
  private static final int RETIRED = Integer.MIN_VALUE;
  private static final int IDLE_TICKS = 40;
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final Subscription subscription;
  private final TopicState topic;
  private final Settings settings;
  private final DaemonLink link;
  private final Hold hold;
  private final Notices notices;
  private final ChunkVerdicts chunks;
  private final SweepFollower follower; // null if the topic cannot be swept
  private final AtomicInteger callers = new AtomicInteger();
  private volatile Offers offers;
  private int idleTicks;

  SubscriptionFilter(
      Subscription subscription, TopicState topic, Settings settings, DaemonLink link) {
    this.subscription = subscription;
    this.topic = topic;
    this.settings = settings;
    this.link = link;
    this.hold = new Hold(subscription);
    this.chunks = new ChunkVerdicts(subscription, settings.hold());
    this.notices = new Notices(subscription);
    this.follower = topic.sweep != null ? new SweepFollower(subscription, topic.sweep) : null;
  }

  /** Returns false if the filter has been retired. Otherwise it lasts until {@link #leave}. */
  boolean enter() {
    return callers.incrementAndGet() > 0;
  }

  void leave() {
    callers.decrementAndGet();
  }

  /** The consumer is null in a backlog analysis. */
  FilterResult filter(Consumer consumer, Entry entry) {
    EntryFrame frame = EntryFrame.of(entry.getDataBuffer());
    if (frame == null || frame.isMarker()) {
      return FilterResult.ACCEPT; // the broker deals with both itself
    }
    boolean dispatching = Dispatchers.isDispatching(subscription);
    boolean firstChunk =
        frame.isChunk() && !frame.isLaterChunk() && (dispatching || consumer != null);
    if (firstChunk) {
      chunks.forget(frame);
    }
    Undecided cause = dispatching ? hold.cause() : null;
    if (frame.isLaterChunk()) {
      FilterResult ofFirst = chunks.ofFirst(frame);
      // A Shared dispatcher never replays a chunk without the first, so a hold must not part them.
      if (cause == null || (ofFirst != null && subscription.getType() == SubType.Shared)) {
        if (dispatching && ofFirst == FilterResult.REJECT && frame.isLastChunk()) {
          chunks.rejectedLast(entry, frame);
        }
        return ofFirst != null ? ofFirst : FilterResult.ACCEPT;
      }
    }

    Audience audience = audience();
    FilterResult result = null;
    boolean mustWait = cause != null;
    try {
      if (!mustWait) {
        result = decide(audience, consumer, entry, frame, dispatching);
        mustWait = result == null;
        cause = mustWait ? nobodyCanTakeIt() : null;
      }
    } catch (Undecided e) {
      Metrics.undecided(e.reason());
      cause = e;
      mustWait =
          consumer != null
              && !settings.acceptOnFailure()
              && !Keys.toleratesUnjudged(subscription, consumer);
    }
    if (mustWait && dispatching && settings.hold()) {
      FilterResult held = hold.keep(entry, frame.messages(), consumer, cause, audience);
      if (held != null) {
        notices.trouble(cause, "delivery is paused, and resumes by itself");
        return held;
      }
    }
    if (result == null) {
      // Elsewhere a cumulative acknowledgement would swallow a postponed entry.
      boolean postpone =
          mustWait
              && (subscription.getType() == SubType.Shared
                  || subscription.getType() == SubType.Key_Shared);
      notices.trouble(
          cause, postpone ? "entries are rescheduled" : "entries are delivered unfiltered");
      result = postpone ? FilterResult.RESCHEDULE : FilterResult.ACCEPT;
    }
    return firstChunk
        ? chunks.remember(
            entry, frame, result, dispatching && subscription.getType() == SubType.Shared)
        : result;
  }

  private static Undecided nobodyCanTakeIt() {
    Metrics.undecided("no_taker");
    long retryAt = System.nanoTime() + RETRY_NANOS; // it may expire, or an operator may skip it
    return new Undecided(
        "no_taker",
        "a message that this consumer does not select must stay for another, and only a Shared"
            + " subscription can pass it on; use Shared, or give the consumer"
            + " jms.selector.reject.action=drop",
        () -> System.nanoTime() - retryAt > 0);
  }

  private Audience audience() {
    Offers current = offers;
    return current != null && current.audience.isCurrent()
        ? current.audience
        : Audience.of(subscription);
  }

  /** Returns null if the subscription must wait for other consumers. */
  private FilterResult decide(
      Audience audience, Consumer consumer, Entry entry, EntryFrame frame, boolean dispatching)
      throws Undecided {
    if (!audience.isFiltered(consumer)) {
      return FilterResult.ACCEPT;
    }
    Offers current = offersTo(audience);
    Offer offer = current.to(consumer);
    if (offer.acceptsEverything()) {
      return FilterResult.ACCEPT;
    }
    Place place = new Place(entry.getLedgerId(), entry.getEntryId());
    Found found =
        current.answers.find(offer, place, current.allowsSweeping(), entry.getDataBuffer(), frame);
    if (!current.areLive()) {
      throw new Undecided(
          "daemon_late", "the rules were replaced while an entry was judged", () -> true);
    }
    long[] pending = frame.isBatched() ? Cursors.pendingMembers(subscription, entry) : null;
    Action action = offer.decide(found.answer(), System.currentTimeMillis(), pending);
    FilterResult result =
        switch (action) {
          case ACTION_ACCEPT -> FilterResult.ACCEPT;
          case ACTION_REJECT -> FilterResult.REJECT;
          case ACTION_RESCHEDULE -> FilterResult.RESCHEDULE;
          default -> null;
        };
    if (result != null) {
      report(found.answer(), offer, result, place, frame);
      if (follower != null && dispatching) {
        follower.offered(place, current, found.asked(), !PutBack.isAmongChunks(entry));
      }
    }
    return result;
  }

  private void report(
      Answer answer, Offer offer, FilterResult result, Place place, EntryFrame frame) {
    notices.decided();
    if (!answer.unreadable.isEmpty()) {
      Metrics.undecided("unreadable");
      notices.once(
          "unreadable",
          "entries that cannot be read are delivered, first at "
              + place
              + ": "
              + answer.unreadable);
    } else if (!answer.doubt.isEmpty() && result == FilterResult.ACCEPT) {
      Metrics.undecided("bad_value");
      notices.once(
          "doubt",
          "messages that cannot be decided are delivered, first at " + place + ": " + answer.doubt);
    } else if (result == FilterResult.RESCHEDULE
        && frame.messages() > 1
        && offer.consumer.getOnMixed() != Action.ACTION_ACCEPT) {
      notices.once(
          "mixed",
          "a batch with messages for other consumers cannot go to one that does not check each"
              + " message; it waits for one that does, or that wants it all");
    }
  }

  private Offers offersTo(Audience audience) throws Undecided {
    Session session = link.session();
    Offers current = offers;
    if (current == null
        || current.audience != audience
        || current.answers.session != session
        || !current.areLive()) {
      current = new Offers(audience, topic.answersIn(session));
      offers = current;
      if (current.dropsBesideDifferentRival()) {
        notices.once(
            "drop",
            "consumers with different selectors use jms.selector.reject.action=drop, which deletes"
                + " the messages of any that is away; use reschedule");
      }
      if (Keys.statesSelector(audience.properties()) && !subscription.getTopic().isPersistent()) {
        notices.once(
            "non-persistent",
            "a subscription's selector applies only on a persistent topic; give it to the"
                + " consumer");
      }
    }
    return current;
  }

  /** Returns true once, when the subscription has had no consumer for a while. */
  boolean tickAndRetireIfIdle() {
    hold.tick();
    chunks.tick(hold.cause() != null);
    if (follower != null) {
      follower.tick();
    }
    Offers current = offers;
    if (current != null) {
      current.keepAlive();
    }
    idleTicks = subscription.getConsumers().isEmpty() ? idleTicks + 1 : 0;
    if (idleTicks < IDLE_TICKS || !callers.compareAndSet(0, RETIRED)) {
      return false;
    }
    if (hold.cause() != null) {
      hold.release();
    }
    if (follower != null) {
      follower.stop();
    }
    return true;
  }
}
