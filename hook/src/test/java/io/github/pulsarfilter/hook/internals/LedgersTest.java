package io.github.pulsarfilter.hook.internals;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.List;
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
  void entriesAreCachedWithoutACopyOnlyIfTheyFillHalfOfWhatTheyKeepInMemory() {
    ByteBuf range = Unpooled.wrappedBuffer(new byte[1000]);
    ByteBuf first = range.slice(0, 300).duplicate();
    ByteBuf elsewhere = Unpooled.wrappedBuffer(new byte[1000]).slice(300, 200);
    assertTrue(Ledgers.fillHalfOfTheirBuffers(List.of(first, range.slice(300, 200))));
    assertFalse(Ledgers.fillHalfOfTheirBuffers(List.of(first, range.slice(300, 199))));
    assertFalse(Ledgers.fillHalfOfTheirBuffers(List.of(first, elsewhere)));
  }

  @Test
  void aDistanceCountsTheLedgersInBetween() {
    assertDistance(7, new Place(5, 3), new Place(5, 10));
    assertDistance(3, new Place(5, 999), new Place(8, 2));
    assertDistance(1012, new Place(3, 90), new Place(8, 2));
    assertDistance(1102, Place.START, new Place(8, 2));
  }
}
