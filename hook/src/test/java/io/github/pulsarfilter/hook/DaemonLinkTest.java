package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Properties;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;

class DaemonLinkTest {
  @Test
  void aNonPersistentTopicGivesUpOnTheFirstConnectionWhileOthersStillPause() {
    Properties brokerConf = new Properties();
    brokerConf.put("filterdTimeoutMillis", "1");
    DaemonLink link = new DaemonLink(Settings.read(brokerConf, Assertions::fail), null);
    assertEquals(
        "daemon_away",
        assertThrows(Undecided.class, () -> link.requireAnswering(false, false)).reason());
    assertFalse(assertThrows(Undecided.class, () -> link.requireAnswering(true, true)).isFailure());
  }
}
