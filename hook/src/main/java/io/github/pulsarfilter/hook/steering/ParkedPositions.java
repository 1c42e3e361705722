package io.github.pulsarfilter.hook.steering;

import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.PositionSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The positions of a queue's entries that no consumer could take, and what each is waiting for. The
 * broker has forgotten them, so each must leave here by being offered again.
 *
 * @param <T> a consumer
 */
final class ParkedPositions<T> {
  /** Holds 16 million entries that lie together and that nobody wants, or 16,000 far apart. */
  static final long MAX_BYTES = 4 << 20;

  /** Entries that are due at about the same time share a set, within this part of their wait. */
  private static final int DUE_PRECISION = 8;

  private final PositionSet parked = new PositionSet();

  // These two may name positions that have left since.
  private final Map<T, PositionSet> lines = new HashMap<>();
  private final NavigableMap<Long, PositionSet> dueAt = new TreeMap<>();

  // An entry that must be judged again passes through these in turn, until a screening parks it.
  private final PositionSet resting = new PositionSet();
  private final PositionSet unscreened = new PositionSet();
  private final PositionSet screening = new PositionSet();
  private final PositionSet stale = new PositionSet();
  private final List<PositionSet> stages = List.of(parked, resting, unscreened, screening, stale);

  private final long restMillis;
  private long nextPassAt;
  private Position lastStale = Position.START;
  private Position lastScreened = Position.START;
  private long sideBytes;

  /** However often the consumers change, an entry is judged again once in this time at most. */
  ParkedPositions(long restMillis) {
    this.restMillis = restMillis;
  }

  boolean isEmpty() {
    return parked.isEmpty() && !hasStale();
  }

  long bytes() {
    return parked.bytes()
        + resting.bytes()
        + unscreened.bytes()
        + screening.bytes()
        + stale.bytes()
        + sideBytes;
  }

  boolean isFull() {
    return bytes() >= MAX_BYTES;
  }

  /** Parks an entry until one of these consumers has room. */
  void addFor(Position position, List<T> eligible) {
    parked.add(position);
    eligible.forEach(
        consumer -> addTo(lines.computeIfAbsent(consumer, unused -> new PositionSet()), position));
  }

  /** Parks an entry until the consumers change, or until a time if that is not 0. */
  void addUnwanted(Position position, long nowMillis, long dueMillis) {
    parked.add(position);
    if (dueMillis > 0) {
      long step = Long.highestOneBit(Math.max(1, (dueMillis - nowMillis) / DUE_PRECISION));
      long due = Math.min(dueMillis, Long.MAX_VALUE - step) / step * step + step;
      addTo(dueAt.computeIfAbsent(due, unused -> new PositionSet()), position);
    }
  }

  void addStale(Position position) {
    resting.add(position);
  }

  private void addTo(PositionSet side, Position position) {
    sideBytes -= side.bytes();
    side.add(position);
    sideBytes += side.bytes();
  }

  /** Forgets an entry that the broker has come to by itself. */
  void remove(Position position) {
    if (!isEmpty()) {
      stages.forEach(stage -> stage.remove(position));
    }
  }

  /** Forgets entries that have been acknowledged by other means, such as the topic's TTL. */
  void removeUpTo(Position last) {
    stages.forEach(stage -> stage.removeUpTo(last));
  }

  /** Whether an earlier entry is waiting for this consumer. */
  boolean hasEarlier(T consumer, Position position) {
    Position first = firstIn(lines.get(consumer));
    return first != null && first.isBefore(position);
  }

  boolean contains(Position position) {
    for (var stage : stages) {
      if (!stage.isEmpty() && stage.contains(position)) {
        return true;
      }
    }
    return false;
  }

  boolean hasStale() {
    return !(resting.isEmpty() && unscreened.isEmpty() && screening.isEmpty() && stale.isEmpty());
  }

  /** Whether some entry is to be replayed and judged again. */
  boolean hasScreened() {
    return !stale.isEmpty();
  }

  boolean hasLineFor(T consumer) {
    return firstIn(lines.get(consumer)) != null;
  }

  private Position firstIn(PositionSet side) {
    if (side == null) {
      return null;
    }
    sideBytes -= side.bytes();
    Position first = side.first();
    while (first != null && !parked.contains(first)) {
      side.remove(first);
      first = side.first();
    }
    sideBytes += side.bytes();
    return first;
  }

  /** Removes and returns the first entry that is waiting for a consumer, or null. */
  Position takeFor(T consumer) {
    return takeFirstIn(lines.get(consumer));
  }

  private Position takeFirstIn(PositionSet side) {
    Position first = firstIn(side);
    if (first != null) {
      parked.remove(first);
      firstIn(side); // or it would seem to wait here again, were it parked for another reason
    }
    return first;
  }

  /** Removes and returns an entry that is stale or due, and lies before a position; or null. */
  Position takeToJudgeAgain(long nowMillis, Position before) {
    for (var due = dueAt.firstEntry();
        due != null && due.getKey() <= nowMillis;
        due = dueAt.firstEntry()) {
      Position first = takeFirstIn(due.getValue());
      if (first != null) {
        return first;
      }
      dueAt.remove(due.getKey());
    }
    Position next = nextIn(stale, lastStale, before);
    if (next != null) {
      stale.remove(next);
      lastStale = next;
    }
    return next;
  }

  /** It goes round, so that consumers who come and go all the time starve no part of the queue. */
  private static Position nextIn(PositionSet stage, Position after, Position before) {
    Position next = stage.firstFrom(after.plus(1));
    next = next != null && next.isBefore(before) ? next : stage.first();
    return next != null && next.isBefore(before) ? next : null;
  }

  /** Returns the next entries to screen, within so many of the first. End the screening of each. */
  List<Position> beginScreening(long nowMillis, Position before, int within) {
    if (!resting.isEmpty() && nowMillis >= nextPassAt) {
      unscreened.takeAll(resting);
      nextPassAt = nowMillis + restMillis;
    }
    List<Position> positions = new ArrayList<>();
    Position first = nextIn(unscreened, lastScreened, before);
    for (Position next = first;
        next != null && next.isBefore(before) && first.distanceTo(next) < within;
        next = unscreened.firstFrom(next)) {
      unscreened.remove(next);
      screening.add(next);
      positions.add(next);
      lastScreened = next;
    }
    return positions;
  }

  /**
   * Returns false if the entry has left meanwhile. If not, park it or pass it to one of the next
   * two.
   */
  boolean endScreening(Position position) {
    return screening.remove(position);
  }

  void addToReplay(Position position) {
    stale.add(position);
  }

  void addToScreen(Position position) {
    unscreened.add(position);
    lastScreened = position.isBefore(lastScreened.plus(1)) ? position.plus(-1) : lastScreened;
  }

  /** The consumers or the selector have changed. */
  void makeAllStale() {
    resting.takeAll(parked);
    lines.clear();
    dueAt.clear();
    sideBytes = 0;
  }
}
