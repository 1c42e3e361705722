package io.github.pulsarfilter.hook.model;

import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The plugin's keys in broker.conf. A bad value is reported, and the default stands in for it.
 *
 * @param features those that are switched on, whether or not this broker allows them
 */
public record Settings(
    String address,
    Tls tls,
    Bundled bundled,
    long timeoutMillis,
    boolean acceptOnFailure,
    Set<Feature> features,
    boolean sharedMemory,
    boolean selectorHistory,
    long cacheBytes,
    long backlogBytesPerSecond,
    boolean dryRun,
    int labelledSubscriptions,
    Map<String, String> forDaemon) {
  private static final String DRY_RUN = "filterdDryRun";
  public static final String DIALECT = "filterdDialect";
  private static final List<String> VERDICT_KEYS =
      List.of(DIALECT, "jmsProcessingMode", "jmsProcessJMSExpiration");

  /** What reaches into the broker, and could lose a message if that behaved otherwise. */
  public enum Feature {
    HOLD("filterdHoldEnabled"),
    SWEEP("filterdSweepEnabled"),
    STEERING("filterdSteeringEnabled"),
    EXACT_BATCHES("filterdExactBatchesEnabled"),
    THIN_BATCHES("filterdThinBatchesEnabled"),
    REPACKED_BATCHES("filterdRepackedBatchesEnabled"),
    BACKLOG("filterdBacklogEnabled"),
    DECLARATIONS("filterdDeclarationsEnabled");

    public final String key;

    Feature(String key) {
      this.key = key;
    }
  }

  /** Paths of PEM files, each empty if it is not set. */
  public record Tls(String certificate, String key, String authority) {
    public boolean isWanted() {
      return !(certificate + key + authority).isEmpty();
    }

    public boolean isComplete() {
      return !certificate.isEmpty() && !key.isEmpty() && !authority.isEmpty();
    }
  }

  /** For the daemon that the plugin starts when the address is empty. Each is empty if not set. */
  public record Bundled(String directory, String flags, String models) {}

  /** On a release of Pulsar that is not tested, each {@link Feature} is off by default. */
  public static Settings read(Properties brokerConf, boolean tested, Consumer<String> complaints) {
    Map<String, String> all = new TreeMap<>();
    brokerConf.forEach((key, value) -> all.put(key.toString(), value.toString().strip()));
    all.keySet()
        .removeIf(
            key ->
                !key.startsWith("filterd")
                    && !key.startsWith("jms")
                    && !key.equalsIgnoreCase(DRY_RUN));
    Reader reader = new Reader(new TreeMap<>(all), complaints);
    Set<Feature> features = EnumSet.allOf(Feature.class);
    features.removeIf(feature -> !reader.isOn(feature.key, tested));
    Settings settings =
        new Settings(
            reader.take(
                "filterdAddress", "", "unix:.+|[^/\\s]*:\\d{1,5}", "unix://PATH or HOST:PORT"),
            new Tls(
                reader.text("filterdTlsCert"),
                reader.text("filterdTlsKey"),
                reader.text("filterdTlsCa")),
            new Bundled(
                reader.text("filterdDaemonDirectory"),
                reader.text("filterdDaemonFlags"),
                reader.text("filterdModelsDirectory")),
            reader.number("filterdTimeoutMillis", "1000", "[1-9]\\d{0,5}", "1 to 999999"),
            reader
                .take("filterdOnFailure", "hold", "(?i)hold|accept", "hold or accept")
                .equalsIgnoreCase("accept"),
            features,
            reader.isOn("filterdSharedMemoryEnabled", true),
            reader.isOn("filterdSelectorHistoryEnabled", true),
            (long) reader.number("filterdCacheSizeMB", "32", "\\d{1,5}", "0 to 99999") << 20,
            (long) reader.number("filterdBacklogReadRateMB", "200", "[1-9]\\d{0,4}", "1 to 99999")
                << 20,
            reader.isOnIfInDoubt(DRY_RUN),
            reader.number("filterdMetricsMaxSubscriptions", "1000", "\\d{1,6}", "0 to 999999"),
            all);
    if (!settings.address.isEmpty() && !settings.bundled.models.isEmpty()) {
      complaints.accept(
          "filterdModelsDirectory is for the bundled daemon; give the one at filterdAddress"
              + " --models");
    }
    reader.unread.remove(DIALECT); // the daemon reads it, and reports a bad value
    reader.unread.keySet().stream()
        .filter(key -> key.startsWith("filterd"))
        .forEach(key -> complaints.accept(key + " is not a setting, and is ignored"));
    return settings;
  }

  public boolean isOn(Feature feature) {
    return features.contains(feature);
  }

  /** Returns those that are set and change a verdict, in order. */
  public Map<String, String> ofVerdicts() {
    Map<String, String> set = new TreeMap<>(forDaemon);
    set.entrySet()
        .removeIf(each -> !VERDICT_KEYS.contains(each.getKey()) || each.getValue().isEmpty());
    return set;
  }

  /** Any value but "false" asks for one, so that a typo deletes nothing. None ends the broker's. */
  public boolean isDryRun(Map<String, String> subscriptionProperties) {
    return dryRun
        || Keys.dryRunValues(subscriptionProperties)
            .anyMatch(value -> !value.equalsIgnoreCase("false"));
  }

  private record Reader(Map<String, String> unread, Consumer<String> complaints) {
    String text(String key) {
      return Objects.toString(unread.remove(key), "");
    }

    String take(String key, String fallback, String pattern, String expected) {
      String value = text(key);
      if (!value.isEmpty() && !value.matches(pattern)) {
        String used = fallback.isEmpty() ? "the default" : fallback;
        complaints.accept("%s is \"%s\", not %s; using %s".formatted(key, value, expected, used));
        return fallback;
      }
      return value.isEmpty() ? fallback : value;
    }

    int number(String key, String fallback, String pattern, String range) {
      return Integer.parseInt(take(key, fallback, pattern, "a number from " + range));
    }

    /** Off by default, and on for a value that cannot be understood. The key has any case. */
    boolean isOnIfInDoubt(String key) {
      boolean on = false;
      for (String spelling : unread.keySet().stream().filter(key::equalsIgnoreCase).toList()) {
        on |= isOn(spelling, !unread.get(spelling).isEmpty());
      }
      return on;
    }

    boolean isOn(String key, boolean fallback) {
      return Boolean.parseBoolean(take(key, "" + fallback, "(?i)true|false", "true or false"));
    }
  }
}
