package io.github.pulsarfilter.hook.simulation;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimulationTest {
  static final long SCHEDULES = 10_000;

  @Test
  void noScheduleBreaksAnInvariant() {
    long schedules = Long.getLong("filterd.schedules", SCHEDULES);
    long started = System.nanoTime();
    String failure = Simulator.firstFailure(Long.getLong("filterd.seed", 0), schedules, "");
    if (failure != null) {
      Assertions.fail(failure);
    }
    System.out.printf(
        "%,d schedules kept every invariant, in %.0f s%n",
        schedules, (System.nanoTime() - started) / 1e9);
  }

  /** These are past the usual run, and each has found a fault with records off. */
  @ParameterizedTest
  @ValueSource(longs = {211_037, 233_145, 268_452, 351_855, 668_858, 928_697, 983_746})
  void aRareScheduleKeepsEveryInvariant(long seed) {
    assertNull(Simulator.failureOf(Schedule.of(seed, false)));
  }

  @Test
  void markersAfterRejectionsStayUnderTheLimitOfHoles() {
    assertNull(Simulator.failureOf(Schedule.of(41_919)));
  }

  @Test
  void aReadIsNotForgottenWhenAConsumerComesAndGoesInAPause() {
    assertNull(Simulator.failureOf(Schedule.of(211_406)));
  }

  @ParameterizedTest
  @ValueSource(longs = {380_465, 517_795, 554_903})
  void theBacklogIsCountedSoonAfterTwoPausesOfTheBroker(long seed) {
    assertNull(Simulator.failureOf(Schedule.of(seed)));
  }

  @Test
  void aParkedBatchIsJudgedAgainAfterALateAcknowledgement() {
    assertNull(Simulator.failureOf(Schedule.of(209_934)));
  }

  @ParameterizedTest
  @ValueSource(longs = {142_107, 145_255, 409_420})
  void aBatchThatThePluginTakesBackCountsNoRedelivery(long seed) {
    assertNull(Simulator.failureOf(Schedule.of(seed)));
  }

  @ParameterizedTest
  @ValueSource(longs = {828_379, 931_720})
  void membersThatANewSelectorChoosesStartWithNoRedelivery(long seed) {
    assertNull(Simulator.failureOf(Schedule.of(seed)));
  }

  @Test
  void aPauseForHolesIsLiftedBeforeAnyEntryIsOffered() {
    assertNull(Simulator.failureOf(Schedule.of(265_028)));
  }

  @Test
  void aSeedAlwaysTakesTheSameSteps() {
    for (long seed = 0; seed < 200; seed++) {
      Simulation first = new Simulation(Schedule.of(seed), true);
      Simulation second = new Simulation(Schedule.of(seed), true);
      first.run();
      second.run();
      assertEquals(first.world.trace, second.world.trace, "seed " + seed);
    }
  }
}
