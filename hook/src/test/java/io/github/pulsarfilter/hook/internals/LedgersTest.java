package io.github.pulsarfilter.hook.internals;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class LedgersTest {
  private final NavigableMap<Long, Long> sizes = new TreeMap<>(Map.of(3L, 100L, 5L, 1000L, 8L, 0L));

  private void assertDistance(long entries, Place from, Place to) {
    assertTrue(Ledgers.areWithin(from, to, entries, sizes, Long::longValue));
    assertFalse(Ledgers.areWithin(from, to, entries - 1, sizes, Long::longValue));
  }

  @Test
  void aDistanceCountsTheLedgersInBetween() {
    assertDistance(7, new Place(5, 3), new Place(5, 10));
    assertDistance(3, new Place(5, 999), new Place(8, 2));
    assertDistance(1012, new Place(3, 90), new Place(8, 2));
    assertDistance(1102, Place.START, new Place(8, 2));
  }
}
