package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;

/** Windows by their place. A later one takes the place of those that start within it. */
final class Shelf {
  private final NavigableMap<Place, Window> runs = new ConcurrentSkipListMap<>();
  // Apart from the runs, so that an entry asked for again does not hide the window around it.
  private final Map<Place, Window> singles = new ConcurrentHashMap<>();

  void putRun(Window window) {
    runs.subMap(window.first, window.end()).clear();
    runs.put(window.first, window);
  }

  void putSingle(Window window) {
    singles.put(window.first, window);
  }

  void remove(Window window) {
    if (!singles.remove(window.first, window)) {
      runs.remove(window.first, window);
    }
  }

  /** Returns a window that holds a place and meets the demand, or null. */
  Window at(Place place, Demand demand) {
    Window window = runAt(place, demand);
    if (window != null) {
      return window;
    }
    window = singles.get(place);
    return window != null && window.covers(demand) ? window : null;
  }

  Window runAt(Place place, Demand demand) {
    Map.Entry<Place, Window> floor = runs.floorEntry(place);
    return floor != null && floor.getValue().serves(place, demand) ? floor.getValue() : null;
  }

  /** Counts the entries from a place to the next run, if that meets the demand. */
  long gapAfter(Place place, Demand demand) {
    Map.Entry<Place, Window> next = runs.higherEntry(place);
    return next != null && next.getValue().covers(demand)
        ? place.distanceTo(next.getKey())
        : Long.MAX_VALUE;
  }
}
