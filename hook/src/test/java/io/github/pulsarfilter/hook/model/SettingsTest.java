package io.github.pulsarfilter.hook.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.hook.daemon.Channels;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.junit.jupiter.api.Test;

class SettingsTest {
  private static final Settings.Tls NO_TLS = new Settings.Tls("", "", "");
  private static final Settings.Bundled PLAIN = new Settings.Bundled("", "", "");
  private final List<String> complaints = new ArrayList<>();

  private Settings read(Map<String, String> ours) {
    Properties brokerConf = new Properties();
    brokerConf.putAll(ours);
    brokerConf.put("tokenSecretKey", "not for the daemon");
    return Settings.read(brokerConf, true, complaints::add);
  }

  @Test
  void readsEveryKey() {
    Map<String, String> ours =
        new HashMap<>(
            Map.of(
                "filterdAddress", "[::1]:7650",
                "filterdTimeoutMillis", "250",
                "filterdOnFailure", "accept",
                "filterdHoldEnabled", "false",
                "filterdSweepEnabled", "FALSE",
                "filterdSteeringEnabled", "false",
                "filterdExactBatchesEnabled", "false",
                "filterdCacheSizeMB", "2",
                "jmsProcessingMode", "full"));
    ours.putAll(
        Map.of(
            "filterdDryRun",
            "true",
            "filterdMetricsMaxSubscriptions",
            "0",
            "filterdSharedMemoryEnabled",
            "false",
            "filterdSelectorHistoryEnabled",
            "false",
            "filterdRepackedBatchesEnabled",
            "false",
            "filterdThinBatchesEnabled",
            "false",
            "filterdBacklogEnabled",
            "false",
            "filterdDeclarationsEnabled",
            "false",
            "filterdBacklogReadRateMB",
            "5",
            "filterdDialect",
            "starlight"));
    assertEquals(
        new Settings(
            "[::1]:7650",
            NO_TLS,
            PLAIN,
            250,
            true,
            Set.of(),
            false,
            false,
            2 << 20,
            5 << 20,
            true,
            0,
            ours),
        read(ours));
    assertEquals(List.of(), complaints);
  }

  @Test
  void neverConnectsInTheClearWhenTlsIsHalfSet() {
    Settings half = read(Map.of("filterdAddress", "127.0.0.1:7650", "filterdTlsCa", "ca.pem"));
    assertEquals(
        "TLS needs all of filterdTlsCert, filterdTlsKey and filterdTlsCa",
        assertThrows(IOException.class, () -> new Channels(half).open(null)).getMessage());
    assertEquals(List.of(), complaints);
  }

  @Test
  void onAnUntestedReleaseOnlyWhatTheOperatorTurnsOnIsOn() {
    Properties brokerConf = new Properties();
    assertEquals(Set.of(), Settings.read(brokerConf, false, complaints::add).features());
    brokerConf.putAll(Map.of("filterdHoldEnabled", "true", "filterdSweepEnabled", "yes"));
    assertEquals(
        Set.of(Feature.HOLD), Settings.read(brokerConf, false, complaints::add).features());
    assertEquals(
        List.of("filterdSweepEnabled is \"yes\", not true or false; using false"), complaints);
  }

  @Test
  void aDoubtfulValueMeansADryRun() {
    assertFalse(read(Map.of("filterdDryRun", "False")).dryRun());
    assertFalse(read(Map.of("filterdDryRun", " ")).dryRun());
    assertEquals(List.of(), complaints);
    assertTrue(read(Map.of("filterdDryRun", "ture")).dryRun());
    assertEquals(List.of("filterdDryRun is \"ture\", not true or false; using true"), complaints);

    Settings broker = read(Map.of());
    assertFalse(broker.isDryRun(Map.of()));
    assertFalse(broker.isDryRun(Map.of("filterd.dryRun", "false")));
    for (String value : List.of("true", "ture", "TRUE", "")) {
      assertTrue(broker.isDryRun(Map.of("filterd.dryRun", value)), value);
    }
  }

  @Test
  void theDryRunsKeyAndValueHaveAnyCase() {
    for (String key : List.of("filterdDryrun", "FILTERDDRYRUN")) {
      assertTrue(read(Map.of(key, "true")).dryRun(), key);
      assertTrue(read(Map.of(key, "true", "filterdDryRun", "false")).dryRun(), key);
      assertTrue(read(Map.of(key, "false", "filterdDryRun", "true")).dryRun(), key);
      assertFalse(read(Map.of(key, "FALSE")).dryRun(), key);
    }
    assertEquals(List.of(), complaints);
    Settings broker = read(Map.of());
    for (String key : List.of("filterd.dryrun", "Filterd.DryRun")) {
      assertTrue(broker.isDryRun(Map.of(key, "true")), key);
      assertTrue(broker.isDryRun(Map.of(key, "true", "filterd.dryRun", "false")), key);
      assertFalse(broker.isDryRun(Map.of(key, "False")), key);
    }
  }

  @Test
  void aSubscriptionCannotLeaveTheBrokersDryRun() {
    assertTrue(read(Map.of("filterdDryRun", "true")).isDryRun(Map.of("filterd.dryRun", "false")));
  }

  @Test
  void reportsBadValuesAndKeepsTheDefaults() {
    Map<String, String> ours =
        Map.of("filterdOnFailure", "drop", "filterdTimeoutMillis", "0", "filterdAdress", "x:1");
    assertEquals(
        new Settings(
            "",
            NO_TLS,
            PLAIN,
            1000,
            false,
            EnumSet.allOf(Feature.class),
            true,
            true,
            32 << 20,
            200 << 20,
            false,
            1000,
            ours),
        read(ours));
    assertEquals(
        List.of(
            "filterdTimeoutMillis is \"0\", not a number from 1 to 999999; using 1000",
            "filterdOnFailure is \"drop\", not hold or accept; using hold",
            "filterdAdress is not a setting, and is ignored"),
        complaints);
  }
}
