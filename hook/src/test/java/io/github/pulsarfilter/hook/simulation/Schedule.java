package io.github.pulsarfilter.hook.simulation;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** A setup, and what clients, operators and bad luck then do. It all follows from the seed. */
record Schedule(long seed, Setup setup, List<Event> events) {
  /** With how often each happens. */
  enum Kind {
    PUBLISH(16),
    PUBLISH_BACKLOG(3),
    PUBLISH_CHUNK(10),
    FLOW(2),
    PAUSE(4),
    ACKNOWLEDGE(4),
    NACK(2),
    JOIN(8),
    LEAVE(4),
    RECONNECT(2),
    SEEK(4),
    UNLOAD(2),
    ANALYSE(4),
    CHANGE_SELECTOR(6),
    ANSWER_LATE(5),
    FAULT(4),
    RESTART_DAEMON(3),
    CHANGE_MODEL(2),
    LEAP(2),
    OUTAGE(0);

    final int weight;

    Kind(int weight) {
      this.weight = weight;
    }
  }

  /** Its details come from a seed of its own, so that other events can be taken out. */
  record Event(Kind kind, long afterMillis, long seed) {}

  static Schedule of(long seed) {
    return of(seed, seed % 4 != 0);
  }

  /**
   * With records, consumers are also away for long enough to return to a backlog that is judged.
   */
  static Schedule of(long seed, boolean keepsRecords) {
    SplittableRandom random = new SplittableRandom(seed);
    Setup setup = Setup.from(random, keepsRecords);
    // Leaving some kinds out of a schedule lets the others meet more often.
    List<Kind> kinds = new ArrayList<>(List.of(Kind.PUBLISH));
    Stream.of(Kind.values())
        .filter(kind -> kind.weight > 0 && random.nextInt(3) > 0)
        .forEach(kind -> kinds.addAll(Collections.nCopies(kind.weight, kind)));
    List<Kind> stressed =
        switch (setup.focus()) {
          case RETIREMENT -> List.of(Kind.PUBLISH, Kind.SEEK);
          case LATE_ACKS ->
              List.of(Kind.PUBLISH, Kind.PAUSE, Kind.CHANGE_SELECTOR, Kind.UNLOAD, Kind.RECONNECT);
          default -> List.of();
        };
    stressed.forEach(kind -> kinds.addAll(Collections.nCopies(15, kind)));
    if (keepsRecords && random.nextBoolean()) {
      kinds.addAll(Collections.nCopies(6, Kind.OUTAGE));
    }
    List<Event> events = new ArrayList<>();
    for (Kind kind : List.of(Kind.CHANGE_SELECTOR, Kind.JOIN, Kind.JOIN)) {
      events.add(new Event(kind, 0, random.nextLong()));
    }
    for (int left = 5 + random.nextInt(35); left > 0; left--) {
      long gap = random.nextInt(random.nextInt(3) > 0 ? 3 : random.nextInt(6) > 0 ? 80 : 1500);
      boolean afterOutage = events.get(events.size() - 1).kind == Kind.OUTAGE;
      gap += afterOutage ? random.nextInt(1000) : 0;
      events.add(new Event(kinds.get(random.nextInt(kinds.size())), gap, random.nextLong()));
    }
    return new Schedule(seed, setup, events);
  }

  Schedule without(int from, int count) {
    List<Event> rest = new ArrayList<>(events);
    rest.subList(from, from + count).clear();
    return new Schedule(seed, setup, rest);
  }
}
