package io.github.pulsarfilter.hook.steering;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.PositionSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class ParkedPositionsTest {
  private static final Position END = new Position(Long.MAX_VALUE, 0);

  private final Random random = new Random(1);
  private final ParkedPositions<String> parking = new ParkedPositions<>(100);

  private Position anyPosition() {
    return new Position(random.nextInt(3), random.nextInt(40) * 101);
  }

  /** Has the next few entries screened, with no answer for any. */
  private Position judgeAgain(long now, Position before) {
    for (Position position : parking.beginScreening(now, before, 300)) {
      assertTrue(parking.contains(position) && parking.endScreening(position));
      parking.addToReplay(position);
    }
    return parking.takeToJudgeAgain(now, before);
  }

  @Test
  void aPositionSetAgreesWithATree() {
    PositionSet set = new PositionSet();
    NavigableSet<Position> tree = new TreeSet<>();
    for (int i = 0; i < 20_000; i++) {
      Position position = anyPosition();
      if (random.nextInt(4) == 0) {
        set.add(position);
        tree.add(position);
      } else if (random.nextInt(100) == 0) {
        set.removeUpTo(position);
        tree.headSet(position, true).clear();
      } else {
        assertEquals(tree.remove(position), set.remove(position));
      }
      position = anyPosition();
      assertEquals(tree.contains(position), set.contains(position));
      assertEquals(tree.ceiling(position), set.firstFrom(position));
      assertEquals(tree.ceiling(Position.START), set.first());
    }
  }

  @Test
  void everyEntryLeavesExactlyOnce() {
    List<String> consumers = List.of("a", "b", "c");
    NavigableSet<Position> inside = new TreeSet<>();
    for (long now = 1; now < 50_000; now++) {
      Position position = anyPosition();
      Position left = null;
      int step = random.nextInt(100);
      if (step < 50) { // the broker offers it, as it does before each parking
        parking.remove(position);
        inside.add(position);
        if (step < 30) {
          parking.addFor(position, consumers.subList(random.nextInt(3), 3));
        } else {
          parking.addUnwanted(position, now, step < 40 ? 0 : now + random.nextInt(500));
        }
      } else if (step < 75) {
        left = parking.takeFor(consumers.get(step % 3));
      } else if (step < 99) {
        left = judgeAgain(now, position);
      } else {
        parking.makeAllStale();
      }
      assertTrue(left == null || inside.remove(left));
    }
    parking.makeAllStale();
    while (!inside.isEmpty()) {
      assertTrue(inside.remove(judgeAgain(60_000, END)));
    }
    assertTrue(parking.isEmpty());
    assertEquals(0, parking.bytes());
  }

  @Test
  void anEntryThatIsParkedAgainDoesNotWaitForItsFormerConsumer() {
    Position position = new Position(1, 1);
    parking.addFor(position, List.of("a"));
    assertEquals(position, parking.takeFor("a"));
    parking.addUnwanted(position, 0, 0);
    assertNull(parking.takeFor("a"));
  }

  @Test
  void anUnwantedEntryLeavesNoSoonerThanItIsDue() {
    Position position = new Position(1, 1);
    parking.addUnwanted(position, 1000, 9000);
    assertNull(parking.takeToJudgeAgain(8999, END));
    assertEquals(position, parking.takeToJudgeAgain(10_000, END));
  }

  @Test
  void consumersThatComeAndGoCostOneReplayInEachDelay() {
    Position position = new Position(1, 1);
    parking.addUnwanted(position, 0, 0);
    int replays = 0;
    for (long now = 0; now < 1000; now++) {
      parking.makeAllStale();
      if (judgeAgain(now, END) != null) {
        parking.addUnwanted(position, now, 0);
        replays++;
      }
    }
    assertEquals(10, replays);
  }

  @Test
  void holdsMillionsThatLieTogetherAndIsBounded() {
    for (int entry = 0; entry < 2_000_000; entry++) {
      parking.addUnwanted(new Position(1, entry), 0, 0);
    }
    assertFalse(parking.isFull());
    for (int ledger = 2; ledger < 20_000; ledger++) {
      parking.addUnwanted(new Position(ledger, 0), 0, 0);
    }
    assertTrue(parking.isFull());
  }
}
