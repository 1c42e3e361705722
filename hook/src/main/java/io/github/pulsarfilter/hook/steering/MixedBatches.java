package io.github.pulsarfilter.hook.steering;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.SharedQueue;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A queue's batches that are with one consumer and also hold messages for others. Each moves on as
 * soon as that consumer has acknowledged its own, and that trip is no redelivery: it must not bring
 * the next consumer's messages closer to the dead-letter topic. Nor is the trip of an entry that
 * was not judged, which a consumer that checks hands back if it is another's.
 *
 * <p>Each trip still shows in Pulsar's msgRateRedeliver, and the members that wait for others count
 * towards maxUnackedMessagesPerConsumer. A hand-back does count as a redelivery in a dry run, and
 * for a chunked message.
 */
final class MixedBatches {
  /** Past this a batch moves on only when its consumer hands it back, which counts as usual. */
  private static final long MAX_BYTES = 4 << 20;

  private static final int VISIT_BYTES = 144;

  private static final class Visit {
    Consumer host;
    long[] wanted; // null if that is not known
    int redeliveries;
    boolean takenBack;

    long bytes() {
      return VISIT_BYTES + (wanted != null ? 8L * wanted.length : 0);
    }

    boolean isOver(long[] pending) {
      if (wanted == null || pending == null) {
        return false;
      }
      for (int w = 0; w < Math.min(wanted.length, pending.length); w++) {
        if ((wanted[w] & pending[w]) != 0) {
          return false;
        }
      }
      return true;
    }
  }

  private final Subscription subscription;
  private final Map<Position, Visit> visits = new HashMap<>();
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

  /** Notes an entry that is going to a consumer. The answer is null if it has none. */
  void sending(FilterCall call, Judged judged) {
    if (bytes < MAX_BYTES) {
      Visit visit = new Visit();
      visit.host = call.consumer();
      visit.wanted =
          judged != null
              ? judged
                  .answer()
                  .selectionBy(judged.rules().of(visit.host).consumer.getId())
                  .possible()
              : null;
      visit.redeliveries = call.dispatcher().queue().redeliveries(call.position());
      visits.put(call.position(), visit);
      bytes += visit.bytes();
    }
  }

  /** Call whenever an entry is offered. */
  void offered(FilterCall call) {
    Position position = call.position();
    Visit visit = visits.isEmpty() ? null : visits.remove(position);
    if (visit != null) {
      bytes -= visit.bytes();
      if (visit.wanted == null || visit.isOver(subscription.cursor().ackSet(position))) {
        SharedQueue queue = call.dispatcher().queue();
        queue.setRedeliveries(position, Math.min(visit.redeliveries, queue.redeliveries(position)));
      }
    }
  }

  void moveOn() {
    Map<Consumer, List<Position>> over = new HashMap<>();
    for (var each = visits.entrySet().iterator(); each.hasNext(); ) {
      Map.Entry<Position, Visit> next = each.next();
      Position position = next.getKey();
      Visit visit = next.getValue();
      if (subscription.cursor().isAcknowledged(position)) {
        each.remove();
        bytes -= visit.bytes();
      } else if (!visit.takenBack && visit.isOver(subscription.cursor().ackSet(position))) {
        visit.takenBack = true;
        over.computeIfAbsent(visit.host, unused -> new ArrayList<>()).add(position);
      }
    }
    over.forEach(Consumer::takeBack);
  }

  void clear() {
    visits.clear();
    bytes = 0;
  }
}
