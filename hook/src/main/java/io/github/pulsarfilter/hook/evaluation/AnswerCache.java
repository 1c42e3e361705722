package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.model.Position;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;

/** Windows by their position. A later one takes the place of those that start within it. */
final class AnswerCache {
  private final NavigableMap<Position, Window> runs = new ConcurrentSkipListMap<>();
  // Apart from the runs, so that an entry asked for again does not hide the window around it.
  private final Map<Position, Window> singles = new ConcurrentHashMap<>();

  void putRun(Window window) {
    runs.subMap(window.first, window.end()).clear();
    runs.put(window.first, window);
  }

  /** Each entry is found alone. */
  void putSingles(Window window) {
    for (int i = 0; i < window.count; i++) {
      singles.put(window.positionAt(i), window);
    }
  }

  void remove(Window window) {
    if (!runs.remove(window.first, window)) {
      for (int i = 0; i < window.count && !singles.isEmpty(); i++) {
        singles.remove(window.positionAt(i), window);
      }
    }
  }

  /** Returns a window that holds a position and covers the rules up to one, or null. */
  Window at(Position position, long rule) {
    Window window = runAt(position, rule);
    if (window != null) {
      return window;
    }
    window = singles.get(position);
    return window != null && window.covers(rule) ? window : null;
  }

  Window runAt(Position position, long rule) {
    Map.Entry<Position, Window> floor = runs.floorEntry(position);
    return floor != null && floor.getValue().serves(position, rule) ? floor.getValue() : null;
  }

  /** Counts the entries from a position to the next run, if that covers the rules up to one. */
  long gapAfter(Position position, long rule) {
    Map.Entry<Position, Window> next = runs.higherEntry(position);
    return next != null && next.getValue().covers(rule)
        ? position.distanceTo(next.getKey())
        : Long.MAX_VALUE;
  }
}
