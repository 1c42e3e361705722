package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Cursors;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.hook.internals.PutBack;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/**
 * What became of the first chunk of one subscription's recent chunked messages.
 *
 * <p>A Shared dispatcher that has not seen a message's first chunk replays the others for ever, and
 * reads nothing else. So there a rejected first chunk is acknowledged only with the last.
 */
final class ChunkVerdicts {
  /**
   * Clients put together about ten messages at once. To forget one only delivers its later chunks.
   */
  private static final int MAX_MESSAGES = 256;

  /** Clients' names are short; a longer one is not worth its memory. */
  static final int MAX_NAME_LENGTH = 512;

  /** A producer may die before its last chunk. Pulsar's consumers wait as long. */
  static final long PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** The place is set while a rejected chunk is still to be acknowledged. */
  private record First(FilterResult verdict, Place owed, long judgedAt) {}

  private final Subscription subscription;
  private final boolean mayBlank;
  private final Map<String, First> firsts = new LinkedHashMap<>();

  ChunkVerdicts(Subscription subscription, boolean mayBlank) {
    this.mayBlank = mayBlank;
    this.subscription = subscription;
  }

  /** Returns null if the first chunk's verdict is not known. */
  synchronized FilterResult ofFirst(EntryFrame chunk) {
    First first = firsts.get(chunk.chunkedMessage());
    return first != null ? first.verdict : null;
  }

  synchronized void forget(EntryFrame firstChunk) {
    firsts.remove(firstChunk.chunkedMessage());
  }

  /** Notes a first chunk's verdict, and returns the one to give the broker. */
  FilterResult remember(Entry entry, EntryFrame frame, FilterResult verdict, boolean shared) {
    String message = frame.chunkedMessage();
    if (message.length() > MAX_NAME_LENGTH) {
      return FilterResult.ACCEPT;
    }
    Place owed =
        shared && verdict == FilterResult.REJECT
            ? new Place(entry.getLedgerId(), entry.getEntryId())
            : null;
    if (owed != null && !(mayBlank && PutBack.blank(entry))) {
      return FilterResult.ACCEPT;
    }
    First evicted = null;
    synchronized (this) {
      firsts.put(message, new First(verdict, owed, System.nanoTime()));
      if (firsts.size() > MAX_MESSAGES) {
        evicted = firsts.remove(firsts.keySet().iterator().next());
      }
    }
    if (evicted != null && evicted.owed != null) {
      acknowledge(List.of(evicted.owed));
    }
    return verdict;
  }

  /** Ends a message whose last chunk is being rejected. */
  void rejectedLast(Entry entry, EntryFrame frame) {
    First first;
    synchronized (this) {
      first = firsts.remove(frame.chunkedMessage());
    }
    if (first != null && first.owed != null) {
      acknowledge(List.of(new Place(entry.getLedgerId(), entry.getEntryId()), first.owed));
    }
  }

  void tick(boolean held) {
    List<Place> overdue = new ArrayList<>();
    synchronized (this) {
      for (Map.Entry<String, First> each : firsts.entrySet()) {
        First first = each.getValue();
        // A last chunk that is stored and unread is still to come.
        if (first.owed != null
            && System.nanoTime() - first.judgedAt > PATIENCE_NANOS
            && !held
            && Cursors.hasReadAll(subscription)) {
          overdue.add(first.owed);
          each.setValue(new First(first.verdict, null, first.judgedAt));
        }
      }
    }
    if (!overdue.isEmpty()) {
      acknowledge(overdue);
    }
  }

  /** The broker counted these when they were offered. */
  private void acknowledge(List<Place> places) {
    Cursors.acknowledge(
        subscription, places.stream().map(place -> new Cursors.Drop(place, 0)).toList());
  }
}
