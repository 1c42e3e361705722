package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.proto.Offer;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ThinHorizonTest {
  private static final int ENTRIES = 10;
  private static final long WINDOW_BYTES = ENTRIES * 1000;

  private final ThinHorizon horizon = new ThinHorizon(2_000_000);
  private long added;
  private long seconds;

  /** Has so many parties take turns, until earlier windows have faded. */
  private double serve(int parties, long addedByOthers) {
    for (int i = 0; i < 300; i++) {
      Offer party = Offer.newBuilder().setSubscriptionRule(1 + i % parties).build();
      Window window = new Window(Place.START, ENTRIES, 1, Set.of(party));
      window.bytes = WINDOW_BYTES;
      added += WINDOW_BYTES + addedByOthers;
      horizon.answered(window, added, TimeUnit.SECONDS.toNanos(seconds));
    }
    return horizon.entries();
  }

  @Test
  void thePartiesThatWereLatelyServedShareHalfOfTheCache() {
    assertEquals(1000, serve(1, 0), 0.1);
    assertEquals(100, serve(10, 0), 0.1);
    seconds += 4;
    assertEquals(100, serve(1, 0), 0.1);
    seconds += 4;
    assertEquals(1000, serve(1, 0), 0.1);
  }

  @Test
  void otherTopicsTakeTheirPartButNeverAll() {
    assertEquals(250, serve(1, 3 * WINDOW_BYTES), 0.1);
    assertEquals(1000.0 / 64, serve(1, 1000 * WINDOW_BYTES), 0.1);
    assertEquals(1000, serve(1, 0), 0.1);
  }
}
