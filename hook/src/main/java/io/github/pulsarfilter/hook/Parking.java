package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The places of a queue's entries that no consumer could take, and what each is waiting for. The
 * broker has forgotten them, so each must leave here by being offered again. Not for concurrent
 * use.
 *
 * @param <T> a consumer
 */
final class Parking<T> {
  /** Holds 16 million entries that lie together and that nobody wants, or 16,000 far apart. */
  static final long MAX_BYTES = 4 << 20;

  /** Entries that are due at about the same time share a set, within this part of their wait. */
  private static final int DUE_PRECISION = 8;

  private final PlaceSet parked = new PlaceSet();

  // These two may name places that have left since.
  private final Map<T, PlaceSet> lines = new IdentityHashMap<>();
  private final NavigableMap<Long, PlaceSet> dueAt = new TreeMap<>();

  /** Entries that must be judged again. */
  private final PlaceSet stale = new PlaceSet();

  /** Those that join them with the next pass. */
  private final PlaceSet resting = new PlaceSet();

  private final long restMillis;
  private long nextPassAt;
  private Place lastStale = Place.START;
  private long sideBytes;

  /** However often the consumers change, an entry is judged again once in this time at most. */
  Parking(long restMillis) {
    this.restMillis = restMillis;
  }

  boolean isEmpty() {
    return parked.isEmpty() && !hasStale();
  }

  long bytes() {
    return parked.bytes() + stale.bytes() + resting.bytes() + sideBytes;
  }

  boolean isFull() {
    return bytes() >= MAX_BYTES;
  }

  /** Parks an entry until one of these consumers has room. */
  void addFor(Place place, List<T> takers) {
    parked.add(place);
    takers.forEach(taker -> addTo(lines.computeIfAbsent(taker, unused -> new PlaceSet()), place));
  }

  /** Parks an entry until the consumers change, or until a time if that is not 0. */
  void addUnwanted(Place place, long nowMillis, long dueMillis) {
    parked.add(place);
    if (dueMillis > 0) {
      long step = Long.highestOneBit(Math.max(1, (dueMillis - nowMillis) / DUE_PRECISION));
      long due = Math.min(dueMillis, Long.MAX_VALUE - step) / step * step + step;
      addTo(dueAt.computeIfAbsent(due, unused -> new PlaceSet()), place);
    }
  }

  void addStale(Place place) {
    resting.add(place);
  }

  private void addTo(PlaceSet side, Place place) {
    sideBytes -= side.bytes();
    side.add(place);
    sideBytes += side.bytes();
  }

  /** Forgets an entry that the broker has come to by itself. */
  void remove(Place place) {
    if (!isEmpty()) {
      parked.remove(place);
      stale.remove(place);
      resting.remove(place);
    }
  }

  /** Forgets entries that have been acknowledged by other means, such as the topic's TTL. */
  void removeUpTo(Place last) {
    parked.removeUpTo(last);
    stale.removeUpTo(last);
    resting.removeUpTo(last);
  }

  /** Whether an earlier entry is waiting for this consumer. */
  boolean hasEarlier(T taker, Place place) {
    Place first = firstIn(lines.get(taker));
    return first != null && first.isBefore(place);
  }

  boolean hasLine(T taker) {
    return firstIn(lines.get(taker)) != null;
  }

  boolean hasStale() {
    return !stale.isEmpty() || !resting.isEmpty();
  }

  private Place firstIn(PlaceSet side) {
    if (side == null) {
      return null;
    }
    sideBytes -= side.bytes();
    Place first = side.first();
    while (first != null && !parked.contains(first)) {
      side.remove(first);
      first = side.first();
    }
    sideBytes += side.bytes();
    return first;
  }

  /** Removes and returns the first entry that is waiting for a consumer, or null. */
  Place takeFor(T taker) {
    Place first = firstIn(lines.get(taker));
    if (first != null) {
      parked.remove(first);
    }
    return first;
  }

  /** Removes and returns an entry that is stale or due, and lies before a place; or null. */
  Place takeToJudgeAgain(long nowMillis, Place before) {
    for (var due = dueAt.firstEntry();
        due != null && due.getKey() <= nowMillis;
        due = dueAt.firstEntry()) {
      Place first = firstIn(due.getValue());
      if (first != null) {
        parked.remove(first);
        return first;
      }
      dueAt.remove(due.getKey());
    }
    if (!resting.isEmpty() && nowMillis >= nextPassAt) {
      stale.takeAll(resting);
      nextPassAt = nowMillis + restMillis;
    }
    // It goes round, so that consumers who come and go all the time starve no part of the queue.
    Place next = stale.firstFrom(lastStale.plus(1));
    if (next == null || !next.isBefore(before)) {
      next = stale.first();
    }
    if (next == null || !next.isBefore(before)) {
      return null;
    }
    stale.remove(next);
    lastStale = next;
    return next;
  }

  /** The consumers or the selector have changed. */
  void makeAllStale() {
    resting.takeAll(parked);
    lines.clear();
    dueAt.clear();
    sideBytes = 0;
  }
}
