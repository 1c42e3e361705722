package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * A queue's chunked messages that were offered to the wrong consumer. The broker sends a message's
 * chunks to one consumer and in order, so they are parked, under the first, only when all are here.
 * Not for concurrent use.
 */
final class ParkedChunks {
  private static final int MAX_MESSAGES = 4096;

  /** Parks the first chunk, on behalf of all. */
  record Parcel(String uuid, Place first, PlaceSet chunks, Runnable park) {}

  private final Map<String, Parcel> arriving = new HashMap<>();
  private final Map<Place, Parcel> whole = new HashMap<>();

  boolean isEmpty() {
    return arriving.isEmpty() && whole.isEmpty();
  }

  boolean isFull() {
    return arriving.size() + whole.size() >= MAX_MESSAGES;
  }

  void addFirst(Offered chunk, Runnable park) {
    Parcel parcel = new Parcel(chunk.frame().uuid(), chunk.place(), new PlaceSet(), park);
    parcel.chunks.add(chunk.place());
    arriving.put(chunk.frame().chunkedMessage(), parcel);
  }

  boolean awaits(EntryFrame chunk) {
    return !arriving.isEmpty() && arriving.containsKey(chunk.chunkedMessage());
  }

  void addLater(Offered chunk) {
    Parcel parcel = arriving.get(chunk.frame().chunkedMessage());
    parcel.chunks.add(chunk.place());
    if (chunk.frame().isLastChunk()) {
      arriving.remove(chunk.frame().chunkedMessage());
      whole.put(parcel.first, parcel);
      parcel.park.run();
    }
  }

  /** Removes and returns the message that starts at a place, or null. */
  Parcel take(Place first) {
    return whole.isEmpty() ? null : whole.remove(first);
  }

  /** Removes and returns an unfinished message whose first chunk has come again, or null. */
  Parcel takeUnfinished(EntryFrame firstChunk) {
    return arriving.remove(firstChunk.chunkedMessage());
  }

  /** Forgets the unfinished messages that somebody has acknowledged. */
  void forgetIf(Predicate<Place> isAcknowledged) {
    arriving.values().removeIf(parcel -> isAcknowledged.test(parcel.first));
  }
}
