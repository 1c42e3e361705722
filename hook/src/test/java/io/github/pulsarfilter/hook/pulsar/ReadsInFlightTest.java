package io.github.pulsarfilter.hook.pulsar;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.apache.pulsar.broker.ServiceConfiguration;
import org.junit.jupiter.api.Test;

class ReadsInFlightTest {
  private static final long MB = 1 << 20;
  private static final long PADDING = 10 << 10;

  private final ServiceConfiguration broker = new ServiceConfiguration();

  @Test
  void halfOfALargeLimitStaysFree() {
    assertEquals(50 * MB, ReadsInFlight.leftFree(broker, 100 * MB));
  }

  @Test
  void oneFullReadStaysFreeIfThatIsMore() {
    assertEquals(5 * MB + PADDING, ReadsInFlight.leftFree(broker, 6 * MB));
    broker.setMaxMessageSize(60 << 20);
    assertEquals(60 * MB + PADDING, ReadsInFlight.leftFree(broker, 100 * MB));
  }

  @Test
  void halfStaysFreeIfNoFullReadFits() {
    assertEquals(2 * MB, ReadsInFlight.leftFree(broker, 4 * MB));
  }
}
