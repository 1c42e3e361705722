package io.github.pulsarfilter.hook.batches;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.hook.batches.NumberingModel.Acks;
import io.github.pulsarfilter.hook.batches.NumberingModel.Event;
import io.github.pulsarfilter.hook.batches.NumberingModel.Scope;
import io.github.pulsarfilter.hook.model.DeliveryId;
import io.github.pulsarfilter.hook.model.Position;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Tries every order of events within small scopes: none may lose a member, show an unwanted one or
 * leave the batch unfinishable.
 */
class NumberingTest {
  private static final int ALL = NumberingModel.ALL;

  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          return Stream.of(type.getDeclaredFields())
              .filter(field -> (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0)
              .peek(field -> field.setAccessible(true))
              .toList();
        }
      };

  static Stream<Scope> scopes() {
    List<Scope> scopes = new ArrayList<>();
    for (boolean stable : List.of(true, false)) {
      scopes.add(new Scope(List.of(Acks.RESUMING), List.of(ALL), stable, 3, 1, 1, 0));
    }
    scopes.add(new Scope(List.of(Acks.WHOLE), List.of(0b001), true, 4, 2, 0, 0));
    scopes.add(new Scope(List.of(Acks.BY_INDEX), List.of(ALL), true, 3, 2, 0, 0, true));
    scopes.add(new Scope(List.of(Acks.BY_INDEX), List.of(ALL), false, 3, 1, 1, 0, true));
    scopes.add(new Scope(List.of(Acks.BY_INDEX), List.of(0b011), true, 3, 1, 0, 0, true));
    for (Acks acks : List.of(Acks.WHOLE, Acks.BY_INDEX, Acks.TRANSACTIONAL)) {
      scopes.add(
          new Scope(List.of(acks), List.of(0b011), false, acks == Acks.WHOLE ? 3 : 2, 1, 1, 0));
    }
    for (Acks acks : EnumSet.range(Acks.WHOLE, Acks.TRANSACTIONAL)) {
      scopes.add(new Scope(List.of(acks), List.of(ALL), true, 2, 1, 1, 0));
      scopes.add(new Scope(List.of(acks), List.of(ALL), true, 2, 0, 1, 1));
      scopes.add(new Scope(List.of(acks), List.of(ALL), false, 2, 1, 1, 0));
      scopes.add(new Scope(List.of(acks, Acks.WHOLE), List.of(ALL, ALL), true, 2, 1, 1, 0));
      if (acks != Acks.CUMULATIVE) {
        scopes.add(new Scope(List.of(acks, Acks.WHOLE), List.of(0b101, 0b110), true, 2, 1, 1, 0));
        scopes.add(new Scope(List.of(acks, Acks.BY_INDEX), List.of(0b110, ALL), true, 2, 1, 0, 1));
      }
    }
    return scopes.stream();
  }

  @ParameterizedTest
  @MethodSource("scopes")
  void noOrderOfEventsLosesAMember(Scope scope) throws IllegalAccessException {
    Set<String> seen = new HashSet<>();
    for (int selector = 1; selector <= ALL; selector++) {
      Deque<List<Event>> open = new ArrayDeque<>(List.of(List.of()));
      int first = selector;
      while (!open.isEmpty()) {
        List<Event> path = open.remove();
        NumberingModel model = new NumberingModel(scope, first);
        path.forEach(model::play);
        assertNull(model.failure, () -> "with the selector " + first + ", after " + path);
        if (seen.add(describe(model, new StringBuilder()).toString())) {
          for (Event next : model.possibleEvents()) {
            open.add(Stream.concat(path.stream(), Stream.of(next)).toList());
          }
          model.finish();
          assertNull(
              model.failure,
              () -> "with the selector " + first + ", as all is sent again after " + path);
        }
      }
    }
    assertTrue(seen.size() > 100, "only " + seen.size() + " states");
    System.out.printf("%,d states of %s%n", seen.size(), scope);
  }

  /** Spells all of a state, the plugin's own included, so that equal states are explored once. */
  private static StringBuilder describe(Object value, StringBuilder text)
      throws IllegalAccessException {
    Object plain =
        value instanceof Object[] array
            ? List.of(array)
            : value instanceof Map<?, ?> map ? map.values() : value;
    if (plain instanceof Collection<?> items) {
      for (Object item : items) {
        describe(item, text);
      }
    } else if (plain instanceof BitSet bits) {
      text.append(bits.hashCode()); // which differs for each set this small
    } else if (plain == null || plain.getClass().getName().startsWith("java.")) {
      text.append(plain);
    } else {
      for (Field field : FIELDS.get(plain.getClass())) {
        describe(field.get(plain), text);
      }
    }
    return text.append(';');
  }

  @Test
  void aTaggedIdNamesItsEntryAndLiesPastEveryLedger() {
    var id = new DeliveryId(new Position(12, 40), 4711);
    assertEquals("1000000000000000012:47110000000040", id.shown().toString());
    assertEquals(id, DeliveryId.of(id.shown().ledger(), id.shown().entry()));
    assertFalse(DeliveryId.of(Long.MAX_VALUE, Long.MAX_VALUE).isTagged()); // the latest message
  }

  @Test
  void aRecordIsReadAsItWasWritten() {
    var since = new RepackRecord.Since("0a1b", new Position(12, -1));
    var record =
        new RepackRecord(
            since,
            RepackRecord.Since.UNKNOWN,
            true,
            new RepackRecord.Seek("ff", new Position(3, 4), 5, 6),
            null);
    assertEquals(record, RepackRecord.parse("0a1b 12:-1 0 -1:-1 1 ff 3:4 5 6"));
    assertEquals(record, RepackRecord.parse(record.toString()));
    assertEquals(record.withSeek(null), RepackRecord.parse(record.withSeek(null).toString()));
    RepackRecord resumed =
        record.withResumers(RepackRecord.Resumers.with(RepackRecord.Resumers.with(null, "a"), "b"));
    assertEquals(resumed, RepackRecord.parse(resumed.toString()));
    assertEquals(resumed.withSeek(null), RepackRecord.parse(resumed.withSeek(null).toString()));
    assertEquals(RepackRecord.EMPTY, RepackRecord.parse("edited by hand"));
  }
}
