package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.Decider.Judged;
import io.github.pulsarfilter.hook.ParkedChunks.Parcel;
import io.github.pulsarfilter.hook.internals.Cursors;
import io.github.pulsarfilter.hook.internals.Dispatchers;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.hook.internals.PutBack;
import io.github.pulsarfilter.hook.internals.SharedQueue;
import io.github.pulsarfilter.proto.Action;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/**
 * Gets each entry of a Shared queue to a consumer that wants it. The broker's own RESCHEDULE waits,
 * counts a redelivery, and may pick the same consumer again. Here an entry is handed over at once,
 * or parked until there is a taker.
 *
 * <p>Its monitor is taken inside the dispatcher's.
 */
final class Steering {
  private static final AtomicInteger WITH_PARKED = new AtomicInteger();

  /** The dispatcher replays before it reads on, so new entries get a turn after this many. */
  private static final int MAX_REPLAYS = 500;

  private static final long MAX_POLL_MILLIS = 32;

  private final Subscription subscription;
  private final Settings settings;
  private final Notices notices;
  private final Upkeep upkeep;
  private final ServiceConfiguration broker;
  private Parking<Consumer> parking;
  private ParkedChunks chunks = new ParkedChunks();
  private MixedBatches mixed;
  private Audience audience;

  /**
   * When the last consumer leaves, the broker rewinds and comes to the parked entries by itself,
   * and we cannot tell whether it has. Only those before this place are known to be left to us.
   */
  private Place passed = Place.START;

  private int turn;
  private boolean handingOver;
  private boolean polling;
  private volatile boolean ticking;
  private volatile boolean inUse;

  Steering(Subscription subscription, Settings settings, Notices notices, Upkeep upkeep) {
    this.settings = settings;
    this.subscription = subscription;
    this.notices = notices;
    this.upkeep = upkeep;
    this.broker = subscription.getTopic().getBrokerService().getPulsar().getConfiguration();
    this.parking = new Parking<>(broker.getDispatcherEntryFilterRescheduledMessageDelay());
    this.mixed = new MixedBatches(subscription);
  }

  /** While any entry is parked, its subscription's entries must be seen even with no selector. */
  static boolean isAnyParked() {
    return WITH_PARKED.get() > 0;
  }

  synchronized long bytes() {
    return parking.bytes() + mixed.bytes() + chunks.bytes();
  }

  /**
   * Call first for each entry that is dispatched. Returns true if it is a chunk that needs no
   * verdict, and has been blanked.
   */
  boolean intercept(Offered offered, Audience current) {
    SharedQueue queue = inUse || offered.frame().isChunk() ? SharedQueue.of(subscription) : null;
    return queue != null && intercept(queue, offered, current);
  }

  private synchronized boolean intercept(SharedQueue queue, Offered offered, Audience current) {
    follow(queue, current);
    Place place = offered.place();
    passed = passed.isBefore(place) ? place : passed;
    mixed.offered(queue, place);
    if (offered.frame().isChunk()
        && chunks.awaits(offered.frame())
        && PutBack.blank(offered.entry())) {
      chunks.add(offered);
      return true;
    }
    parking.remove(place);
    if (!offered.frame().isChunk()) {
      return false;
    }
    chunks.take(place); // the broker has rewound, and will come to the other chunks too
    // The broker goes on giving a message's chunks to a consumer that has left, and forgets them.
    if (current.has(offered.consumer())
        || current.consumers().isEmpty()
        || !PutBack.blank(offered.entry())) {
      return false;
    }
    queue.chunkAssignments().put(offered.frame().uuid(), roomiest(queue));
    queue.replay(place);
    return true;
  }

  private void follow(SharedQueue queue, Audience current) {
    if (audience == null || (audience != current && !audience.isCurrent())) {
      audience = current;
      passed = Place.START;
      parking.makeAllStale();
      // A later chunk that has no consumer would be replayed for ever.
      queue
          .chunkAssignments()
          .replaceAll(
              (uuid, consumer) ->
                  current.has(consumer) || current.consumers().isEmpty()
                      ? consumer
                      : roomiest(queue));
    }
  }

  /** Chunks that wait for a consumer with no room keep the dispatcher from reading on. */
  private Consumer roomiest(SharedQueue queue) {
    return Collections.max(audience.consumers(), Comparator.comparingInt(queue::roomOf));
  }

  /**
   * Decides where an entry goes that the offered consumer takes or leaves.
   *
   * @param offer null if the offered consumer does not take it
   * @return ACCEPT if it goes to that consumer, and otherwise RESCHEDULE
   */
  FilterResult steer(Offered offered, Judged judged, Offer offer) {
    boolean plain = offer != null && !inUse && offered.frame().messages() == 1;
    SharedQueue queue = plain ? null : SharedQueue.of(subscription);
    if (queue == null) {
      return offer != null ? FilterResult.ACCEPT : FilterResult.RESCHEDULE;
    }
    return steer(queue, offered, judged, offer);
  }

  private synchronized FilterResult steer(
      SharedQueue queue, Offered offered, Judged judged, Offer offer) {
    follow(queue, judged.offers().audience);
    boolean takes = offer != null && canSettle(judged, offer);
    // An entry takes its place in line, or a busy consumer would never get to those that wait.
    boolean mayGo =
        takes
            && (handingOver
                || PutBack.isAmongChunks(offered.entry())
                || !parking.hasEarlier(offered.consumer(), offered.place()));
    if (!mayGo && divert(queue, offered, judged)) {
      return FilterResult.RESCHEDULE;
    }
    if (!takes) {
      return FilterResult.RESCHEDULE;
    }
    if (MixedBatches.isMixed(judged, offer)) {
      mixed.sending(queue, offered, judged, offer);
      use();
    }
    return FilterResult.ACCEPT;
  }

  /** A broker that forgets which members are acknowledged would send a mixed batch for ever. */
  private boolean canSettle(Judged judged, Offer offer) {
    if (broker.isAcknowledgmentAtBatchIndexLevelEnabled() || !MixedBatches.isMixed(judged, offer)) {
      return true;
    }
    notices.once(
        "index-ack",
        "a batch with messages for other consumers waits for one that wants it all, since the"
            + " broker has acknowledgmentAtBatchIndexLevelEnabled=false");
    return false;
  }

  /** Hands the entry over or parks it. Returns false if it is still the broker's. */
  private boolean divert(SharedQueue queue, Offered offered, Judged judged) {
    List<Consumer> takers = takersOf(judged);
    boolean chunk = offered.frame().isChunk();
    // The broker has shared out a read with chunks by its consumers' permits, which must stay.
    Consumer taker =
        handingOver || chunk || PutBack.isAmongChunks(offered.entry())
            ? null
            : firstWithRoom(queue, takers, offered.place());
    if (taker == null && (parking.isFull() || (chunk && !chunks.hasRoomFor(offered.frame())))) {
      notices.once(
          "parking-full",
          "too many entries are waiting for a consumer; further ones are rescheduled, which raises"
              + " their redelivery count");
      return false;
    }
    if (!PutBack.blank(offered.entry())) {
      return false;
    }
    if (taker != null) {
      handOver(queue, offered, taker);
      return true;
    }
    use();
    (takers.isEmpty() ? Metrics.PARKED_UNWANTED : Metrics.PARKED_FOR_ROOM).inc();
    Runnable park = parker(offered.place(), takers, judged);
    if (chunk) {
      chunks.begin(offered, park);
    } else {
      park.run();
    }
    return true;
  }

  private List<Consumer> takersOf(Judged judged) {
    List<Consumer> takers = new ArrayList<>();
    for (Consumer consumer : judged.offers().audience.consumers()) {
      Offer offer = judged.offers().usableFor(consumer);
      if (offer != null
          && judged.actionFor(offer) == Action.ACTION_ACCEPT
          && canSettle(judged, offer)) {
        takers.add(consumer);
      }
    }
    return takers;
  }

  /** As the broker chooses: by priority level, and among equals in turn. */
  private Consumer firstWithRoom(SharedQueue queue, List<Consumer> takers, Place place) {
    Consumer best = null;
    turn += takers.size() > 1 ? 1 : 0;
    for (int i = 0; i < takers.size(); i++) {
      Consumer taker = takers.get(Math.floorMod(turn + i, takers.size()));
      if ((best == null || taker.getPriorityLevel() < best.getPriorityLevel())
          && queue.roomOf(taker) > 0
          && !parking.hasEarlier(taker, place)) {
        best = taker;
      }
    }
    return best;
  }

  private void handOver(SharedQueue queue, Offered offered, Consumer taker) {
    handingOver = true;
    try {
      queue.handOver(offered.place(), offered.entry(), offered.frame().messages(), taker);
      Metrics.HANDED_OVER.inc();
    } catch (RuntimeException | LinkageError fault) {
      // The entry is blanked, so it must not be accepted, as it would be if this were thrown.
      Threads.logFault(fault);
      queue.replay(offered.place());
    } finally {
      handingOver = false;
    }
  }

  private Runnable parker(Place place, List<Consumer> takers, Judged judged) {
    Audience judgedFor = audience;
    long now = judged.nowMillis();
    long soonest = now + broker.getDispatcherEntryFilterRescheduledMessageDelay();
    long expiry = judged.offers().appliesTtl() ? judged.answer().nextExpiry(now) : 0;
    long due =
        !judged.offers().areCacheable() ? soonest : expiry > 0 ? Math.max(soonest, expiry) : 0;
    return () -> {
      if (audience != judgedFor) {
        parking.addStale(place);
      } else if (takers.isEmpty()) {
        parking.addUnwanted(place, now, due);
      } else {
        parking.addFor(place, takers);
        pollSoon(1);
      }
    };
  }

  /** The rules have changed in a way that the audience does not show. */
  synchronized void judgeAgain() {
    parking.makeAllStale();
  }

  private void use() {
    if (!inUse) {
      inUse = true;
      WITH_PARKED.incrementAndGet();
    }
  }

  /** Runs on the upkeep thread. */
  void tick() {
    if (inUse && !ticking) {
      ticking = true;
      upkeep.betweenReads(subscription, () -> tend(true, MAX_POLL_MILLIS));
    }
  }

  /** Nothing tells a filter of new permits, so it looks often while that finds something. */
  private void pollSoon(long millis) {
    if (!polling && millis <= MAX_POLL_MILLIS) {
      polling = true;
      upkeep.after(millis, () -> upkeep.betweenReads(subscription, () -> tend(false, millis)));
    }
  }

  private synchronized void tend(boolean isTick, long waited) {
    polling &= isTick;
    ticking &= !isTick;
    SharedQueue queue = SharedQueue.of(subscription);
    if (queue == null || subscription.getConsumers().isEmpty()) {
      stop();
      return;
    }
    if (!audience.isCurrent()) {
      follow(queue, Audience.of(subscription, settings));
    }
    if (isTick) {
      parking.removeUpTo(Cursors.markDeletePosition(subscription));
      mixed.moveOn();
      chunks.parkOverdue();
      chunks.forgetIf(place -> Cursors.hasAcknowledged(subscription, place));
    }
    if (release(queue)) {
      queue.wake();
      pollSoon(1);
    } else {
      pollSoon(2 * waited);
    }
    if (parking.isEmpty() && chunks.isEmpty() && mixed.isEmpty()) {
      stop();
    }
  }

  /** Returns whether any entry went back to the broker. */
  private boolean release(SharedQueue queue) {
    long waiting = queue.replaysWaiting();
    if (parking.isEmpty() || waiting >= MAX_REPLAYS) {
      return false;
    }
    int released = 0;
    for (Consumer consumer : audience.consumers()) {
      int batchSize = Math.max(1, consumer.getAvgMessagesPerEntry());
      long room = Math.min(MAX_REPLAYS, (queue.roomOf(consumer) + batchSize - 1L) / batchSize);
      for (room -= waiting; room > 0 && parking.hasLine(consumer); room--) {
        replay(queue, parking.takeFor(consumer), consumer);
        released++;
      }
    }
    if (parking.hasStale() && Dispatchers.stopReading(subscription, false)) {
      passed = Cursors.readPosition(subscription);
      queue.wake();
    }
    long now = System.currentTimeMillis();
    for (int room = waiting == 0 ? MAX_REPLAYS : 0; room > 0; room--) {
      Place place = parking.takeToJudgeAgain(now, passed);
      if (place == null) {
        break;
      }
      replay(queue, place, null);
      released++;
    }
    if (released > 0) {
      // The replay may use up the permits, and a read that then ends among chunks is forgotten.
      Dispatchers.stopReading(subscription, false);
    }
    return released > 0;
  }

  private void replay(SharedQueue queue, Place place, Consumer taker) {
    Parcel parcel = chunks.take(place);
    if (parcel == null) {
      queue.replay(place);
    } else if (!Cursors.hasAcknowledged(subscription, place)) {
      if (taker != null) {
        queue.chunkAssignments().put(parcel.uuid, taker);
      }
      parcel.chunks.drain().forEach(queue::replay);
    }
  }

  /** Forgets everything. Call only where nothing is parked, or the broker will rewind. */
  synchronized void stop() {
    if (inUse) {
      inUse = false;
      WITH_PARKED.decrementAndGet();
      parking = new Parking<>(broker.getDispatcherEntryFilterRescheduledMessageDelay());
      chunks = new ParkedChunks();
      mixed = new MixedBatches(subscription);
    }
  }
}
