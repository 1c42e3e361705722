package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.List;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class ParkingTest {
  private static final Place END = new Place(Long.MAX_VALUE, 0);

  private final Random random = new Random(1);
  private final Parking<String> parking = new Parking<>(100);

  private Place anyPlace() {
    return new Place(random.nextInt(3), random.nextInt(40) * 101);
  }

  @Test
  void aPlaceSetAgreesWithATree() {
    PlaceSet set = new PlaceSet();
    NavigableSet<Place> tree = new TreeSet<>();
    for (int i = 0; i < 20_000; i++) {
      Place place = anyPlace();
      if (random.nextInt(4) == 0) {
        set.add(place);
        tree.add(place);
      } else if (random.nextInt(100) == 0) {
        set.removeUpTo(place);
        tree.headSet(place, true).clear();
      } else {
        assertEquals(tree.remove(place), set.remove(place));
      }
      place = anyPlace();
      assertEquals(tree.contains(place), set.contains(place));
      assertEquals(tree.ceiling(place), set.firstFrom(place));
      assertEquals(tree.ceiling(Place.START), set.first());
    }
  }

  @Test
  void everyEntryLeavesExactlyOnce() {
    List<String> consumers = List.of("a", "b", "c");
    NavigableSet<Place> inside = new TreeSet<>();
    for (long now = 1; now < 50_000; now++) {
      Place place = anyPlace();
      Place left = null;
      int step = random.nextInt(100);
      if (step < 50) { // the broker offers it, as it does before each parking
        parking.remove(place);
        inside.add(place);
        if (step < 30) {
          parking.addFor(place, consumers.subList(random.nextInt(3), 3));
        } else {
          parking.addUnwanted(place, now, step < 40 ? 0 : now + random.nextInt(500));
        }
      } else if (step < 75) {
        left = parking.takeFor(consumers.get(step % 3));
      } else if (step < 99) {
        left = parking.takeToJudgeAgain(now, place);
      } else {
        parking.makeAllStale();
      }
      assertTrue(left == null || inside.remove(left));
    }
    parking.makeAllStale();
    while (!inside.isEmpty()) {
      assertTrue(inside.remove(parking.takeToJudgeAgain(60_000, END)));
    }
    assertTrue(parking.isEmpty());
    assertEquals(0, parking.bytes());
  }

  @Test
  void anUnwantedEntryLeavesNoSoonerThanItIsDue() {
    Place place = new Place(1, 1);
    parking.addUnwanted(place, 1000, 9000);
    assertNull(parking.takeToJudgeAgain(8999, END));
    assertEquals(place, parking.takeToJudgeAgain(10_000, END));
  }

  @Test
  void consumersThatComeAndGoCostOneReplayInEachDelay() {
    Place place = new Place(1, 1);
    parking.addUnwanted(place, 0, 0);
    int replays = 0;
    for (long now = 0; now < 1000; now++) {
      parking.makeAllStale();
      if (parking.takeToJudgeAgain(now, END) != null) {
        parking.addUnwanted(place, now, 0);
        replays++;
      }
    }
    assertEquals(10, replays);
  }

  @Test
  void holdsMillionsThatLieTogetherAndIsBounded() {
    for (int entry = 0; entry < 2_000_000; entry++) {
      parking.addUnwanted(new Place(1, entry), 0, 0);
    }
    assertFalse(parking.isFull());
    for (int ledger = 2; ledger < 20_000; ledger++) {
      parking.addUnwanted(new Place(ledger, 0), 0, 0);
    }
    assertTrue(parking.isFull());
  }
}
