package io.github.pulsarfilter.hook.matches;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.hook.matches.MatchRecord.Tally;
import io.github.pulsarfilter.hook.matches.Span.Kind;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class MatchRecordTest {
  private record Fact(Kind kind, int messages, int absent) {}

  private static final Fact UNKNOWN = new Fact(Kind.UNKNOWN, 0, 0);

  private final RecordBudget budget = new RecordBudget(1 << 20);
  private final MatchRecord record = new MatchRecord(budget);

  @Test
  void agreesWithAMap() {
    Random random = new Random(1);
    Map<Position, Fact> facts = new HashMap<>();
    for (int round = 0; round < 1500; round++) {
      Position first = new Position(random.nextInt(3), random.nextInt(20_000));
      Fact fact =
          new Fact(
              Kind.values()[1 + random.nextInt(4)], random.nextInt(1 << 17), random.nextInt(3));
      for (int i = random.nextInt(random.nextInt(30) == 0 ? 3000 : 5); i >= 0; i--) {
        assertTrue(record.put(first.plus(i), fact.kind, fact.messages, fact.absent, 10));
        facts.putIfAbsent(first.plus(i), fact);
      }
      if (random.nextInt(10) == 0) {
        record.trimBefore(Position.START);
      }
      Extent extent =
          new Extent(
              new Position(random.nextInt(3), random.nextInt(20_000)), 1 + random.nextInt(2500));
      Span span = record.spanAt(extent.first(), extent.entries());
      assertTrue(span.entries() >= 1 && span.entries() <= extent.entries());
      long messages = 0;
      List<Position> unknown = new ArrayList<>();
      for (int i = 0; i < extent.entries(); i++) {
        Fact known = facts.getOrDefault(extent.first().plus(i), UNKNOWN);
        assertTrue(
            i >= span.entries()
                || known.equals(new Fact(span.kind(), span.messages(), span.absent())));
        messages += known.kind == Kind.MATCH ? known.messages : 0;
        if (known == UNKNOWN) {
          unknown.add(extent.first().plus(i));
        }
      }
      assertEquals(
          new Tally(messages, unknown.size(), unknown.isEmpty() ? null : unknown.get(0)),
          record.tally(List.of(extent)));
    }
    record.close();
    assertEquals(0, budget.used());
  }

  @Test
  void aMillionEntriesWithFewMatchesTakeUnderAQuarterOfAByteEach() {
    for (int entry = 0; entry < 1_000_000; entry++) {
      record.put(new Position(1, entry), entry % 100 == 0 ? Kind.MATCH : Kind.MISS, 1, 0, 200);
    }
    assertEquals(
        new Tally(10_000, 0, null),
        record.tally(List.of(new Extent(new Position(1, 0), 1_000_000))));
    assertTrue(budget.used() < 250_000, budget.used() + " bytes");
    record.trimBefore(new Position(2, 0));
    assertEquals(0, budget.used());
  }

  @Test
  void oneThatIsFullLeavesRoomForOthersAndAllStayWithinTheLimit() {
    List<Long> filled = new ArrayList<>();
    for (int records = 0; records < 50; records++) {
      MatchRecord next = new MatchRecord(budget);
      long ledger = 0;
      while (next.put(new Position(ledger, 0), Kind.MISS, 1, 0, 1)) {
        ledger++;
      }
      assertFalse(next.hasRoom());
      filled.add(ledger);
    }
    assertTrue(filled.get(1) > 0 && filled.get(2) > 0, filled.toString());
    assertTrue(budget.used() < (1 << 20) + 10_000, budget.used() + " bytes");
  }
}
