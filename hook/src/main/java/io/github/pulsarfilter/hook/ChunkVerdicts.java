package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Cursors;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.hook.internals.PutBack;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/**
 * What became of the first chunk of one subscription's recent chunked messages.
 *
 * <p>A Shared dispatcher that has not seen a message's first chunk replays the others for ever, and
 * reads nothing else. So there a rejected message's chunks are acknowledged together, and no crash
 * can part them.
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

  /**
   * What became of a first chunk.
   *
   * @param verdict null while the first chunk is being judged again
   * @param owed rejected chunks that are still to be acknowledged
   */
  private record First(FilterResult verdict, PlaceSet owed, long judgedAt) {}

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
    firsts.computeIfPresent(
        firstChunk.chunkedMessage(),
        (message, first) -> new First(null, first.owed, first.judgedAt));
  }

  /** Notes a first chunk's verdict, and returns the one to give the broker. */
  FilterResult remember(Offered chunk, FilterResult verdict, boolean shared) {
    String message = chunk.frame().chunkedMessage();
    boolean owes = shared && verdict == FilterResult.REJECT;
    if (message.length() > MAX_NAME_LENGTH
        || (owes && !(mayBlank && PutBack.blank(chunk.entry())))) {
      return FilterResult.ACCEPT;
    }
    List<Place> evicted = List.of();
    synchronized (this) {
      First earlier = firsts.get(message); // its producer may have begun again
      PlaceSet owed = owes && earlier != null ? earlier.owed : new PlaceSet();
      if (owes) {
        owed.add(chunk.place());
      }
      firsts.put(message, new First(verdict, owed, System.nanoTime()));
      if (firsts.size() > MAX_MESSAGES) {
        evicted = collect(firsts.remove(firsts.keySet().iterator().next()));
      }
    }
    acknowledge(evicted);
    return verdict;
  }

  /** Call for each later chunk that is being rejected. */
  void rejected(Offered chunk) {
    List<Place> whole = List.of();
    synchronized (this) {
      String message = chunk.frame().chunkedMessage();
      First first = firsts.get(message);
      if (first != null && !first.owed.isEmpty() && PutBack.blank(chunk.entry())) {
        first.owed.add(chunk.place());
      }
      if (first != null && chunk.frame().isLastChunk()) {
        whole = collect(firsts.remove(message));
      }
    }
    acknowledge(whole);
  }

  void tick(boolean held) {
    List<Place> overdue = new ArrayList<>();
    synchronized (this) {
      for (First first : firsts.values()) {
        // A last chunk that is stored and unread is still to come.
        if (!first.owed.isEmpty()
            && System.nanoTime() - first.judgedAt > PATIENCE_NANOS
            && !held
            && Cursors.hasReadAll(subscription)) {
          overdue.addAll(collect(first));
        }
      }
    }
    acknowledge(overdue);
  }

  private static List<Place> collect(First first) {
    return first.verdict == FilterResult.REJECT ? first.owed.drain() : List.of();
  }

  /** The broker counted these when they were offered. */
  private void acknowledge(List<Place> places) {
    if (!places.isEmpty()) {
      Cursors.acknowledge(
          subscription, places.stream().map(place -> new Cursors.Drop(place, 0)).toList());
    }
  }
}
