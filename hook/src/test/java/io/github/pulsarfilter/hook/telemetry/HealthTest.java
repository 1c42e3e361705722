package io.github.pulsarfilter.hook.telemetry;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Counts.Count;
import io.github.pulsarfilter.hook.telemetry.Health.State;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class HealthTest implements Clock {
  private final Counts counts = new Counts();
  private final Health health = new Health(this, List.of(counts, new Counts()));
  private long minutes;

  @Override
  public long nanos() {
    return TimeUnit.MINUTES.toNanos(minutes);
  }

  @Override
  public long millis() {
    return TimeUnit.MINUTES.toMillis(minutes);
  }

  @Override
  public void await(CompletableFuture<?> future, long nanos) {
    throw new UnsupportedOperationException();
  }

  /** Gives the state after another period with so many messages. */
  private State after(long selected, long missed) {
    minutes += 2;
    counts.add(Count.SELECTED, selected);
    counts.add(Count.SELECTOR, missed);
    return health.report(true, List.of()).finding().state();
  }

  @Test
  void tenMissesAndNoMatchAreDroppingEverything() {
    assertEquals(State.OK, after(0, 9));
    assertEquals(State.DROPPING_EVERYTHING, after(0, 1));
    assertEquals(State.DROPPING_EVERYTHING, after(0, 0));
    assertEquals(State.OK, after(1, 0));
  }

  @Test
  void aRareSelectorMustMissTenOfItsUsualMatches() {
    after(1, 1023);
    after(0, 5119);
    assertEquals(State.OK, after(0, 5120));
    assertEquals(State.DROPPING_EVERYTHING, after(0, 5120));
  }

  @Test
  void aNewSelectorIsNotBlamedForTheOldOne() {
    counts.add(Count.SELECTOR, 100);
    health.sentWhole("obstacle", "why");
    health.startAfresh();
    assertEquals(State.OK, after(0, 1));
  }

  @Test
  void aWholeBatchShowsForFiveMinutes() {
    health.sentWhole("obstacle", "why");
    assertEquals(
        List.of(State.NOT_EXACT, State.NOT_EXACT, State.OK),
        List.of(after(1, 0), after(1, 0), after(1, 0)));
  }

  @Test
  void withNoConsumerTheRecordCountsAndNothingIsParked() {
    health.parked(true, false);
    health.recorded(0, 50);
    assertEquals(State.DROPPING_EVERYTHING, health.report(false, List.of()).finding().state());
    assertEquals(State.PARKED, after(1, 0));
  }
}
