package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.Decider.Judged;
import io.github.pulsarfilter.hook.internals.Cursors;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.hook.internals.SharedQueue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;

/**
 * A queue's batches that are with one consumer and also hold messages for others. Each moves on as
 * soon as that consumer has acknowledged its own, and that trip is no redelivery: it must not bring
 * the next consumer's messages closer to the dead-letter topic. Not for concurrent use.
 */
final class MixedBatches {
  /** Past this a batch moves on only when its consumer hands it back, which counts as usual. */
  private static final long MAX_BYTES = 4 << 20;

  private static final int VISIT_BYTES = 144;

  private static final class Visit {
    Consumer host;
    long[] wanted;
    int redeliveries;
    boolean takenBack;

    long bytes() {
      return VISIT_BYTES + 8L * wanted.length;
    }

    boolean isOver(long[] pending) {
      for (int w = 0; pending != null && w < Math.min(wanted.length, pending.length); w++) {
        if ((wanted[w] & pending[w]) != 0) {
          return false;
        }
      }
      return pending != null;
    }
  }

  private final Subscription subscription;
  private final Map<Place, Visit> visits = new HashMap<>();
  private long bytes;

  MixedBatches(Subscription subscription) {
    this.subscription = subscription;
  }

  boolean isEmpty() {
    return visits.isEmpty();
  }

  long bytes() {
    return bytes;
  }

  /** Notes a mixed batch that is going to a consumer. */
  void sending(SharedQueue queue, Offered offered, Judged judged, Offer offer) {
    if (bytes < MAX_BYTES) {
      Visit visit = new Visit();
      visit.host = offered.consumer();
      visit.wanted = judged.answer().possibleFor(offer.consumer.getId());
      visit.redeliveries = queue.redeliveries(offered.place());
      visits.put(offered.place(), visit);
      bytes += visit.bytes();
    }
  }

  /** Call whenever an entry is offered. */
  void offered(SharedQueue queue, Place place) {
    Visit visit = visits.isEmpty() ? null : visits.remove(place);
    if (visit != null) {
      bytes -= visit.bytes();
      if (visit.isOver(Cursors.pendingMembersAt(subscription, place))) {
        queue.setRedeliveries(place, Math.min(visit.redeliveries, queue.redeliveries(place)));
      }
    }
  }

  void moveOn() {
    Map<Consumer, List<Place>> over = new IdentityHashMap<>();
    for (var each = visits.entrySet().iterator(); each.hasNext(); ) {
      Map.Entry<Place, Visit> next = each.next();
      Place place = next.getKey();
      Visit visit = next.getValue();
      if (Cursors.hasAcknowledged(subscription, place)) {
        each.remove();
        bytes -= visit.bytes();
      } else if (!visit.takenBack && visit.isOver(Cursors.pendingMembersAt(subscription, place))) {
        visit.takenBack = true;
        over.computeIfAbsent(visit.host, unused -> new ArrayList<>()).add(place);
      }
    }
    over.forEach(SharedQueue::takeBack);
  }
}
