package io.github.pulsarfilter.hook.model;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** The few keys that the plugin must understand by itself, since they matter with no daemon. */
public final class Keys {
  public static final String SELECTOR = "jms.selector";
  public static final String DESTINATION_TYPE = "jms.destination.type";
  public static final String DIALECT = "filterd.dialect";
  public static final String PLAIN_NAMES = "filterd.plainNames";
  public static final String DRY_RUN = "filterd.dryRun";
  public static final String STATUS = "filterd.status";
  public static final String EXACT = "filterd.exact";
  public static final String DROP_EARLY = "filterd.dropEarly";
  public static final String DECLARED = "filterd.declared";
  public static final String HEALTH = "filterd.health";
  public static final String MODELS = "filterd.models";
  public static final String READS_UNTIL = "filterd.readsUntil";

  /** The subscription of Pulsar's compactor, and how those of our commands' Readers begin. */
  public static final String COMPACTION = "__compaction";

  public static final String COMMANDS_CURSOR = "filterd-";

  private static final String FILTERING = "jms.filtering";
  private static final Set<String> DECLARABLE =
      Set.of(FILTERING, SELECTOR, DIALECT, PLAIN_NAMES, EXACT, DROP_EARLY, DECLARED);

  /** The plugin writes its answers under these, in the metadata of a consumer that has them. */
  private static final Set<String> QUESTIONS = Set.of(STATUS, HEALTH, MODELS);

  private Keys() {}

  public static boolean statesSelector(Map<String, String> properties) {
    return asksForFiltering(properties) && !isBlank(properties.get(SELECTOR));
  }

  public static boolean asksForFiltering(Map<String, String> settings) {
    return "true".equals(settings.get(FILTERING));
  }

  /** Whether a consumer has a selector or noLocal, and not only TTL to apply. */
  public static boolean selects(Map<String, String> metadata) {
    return !isBlank(metadata.get(SELECTOR)) || !isBlank(metadata.get("jms.filter.JMSConnectionID"));
  }

  /** Whether a consumer checks each message itself, even one for which it needs the admin API. */
  public static boolean checks(Map<String, String> metadata, boolean needsAdmin) {
    return "true".equals(metadata.get("filterd.checks"))
        && !(needsAdmin && "false".equals(metadata.get("filterd.schemas")));
  }

  /** Whether a consumer may need the daemon's models, since it drops only by the same ones. */
  public static boolean comparesModels(Map<String, String> metadata, boolean namesOne) {
    return metadata.containsKey(MODELS) && (namesOne || !",".equals(metadata.get(MODELS)));
  }

  /** Whether a consumer says that it acknowledges each member of a batch apart. */
  public static boolean acksByIndex(Map<String, String> metadata) {
    return "true".equals(metadata.get("filterd.batchIndexAck"));
  }

  /** Starlight's Java client always sends this key, and no other does. */
  public static boolean isStarlights(Map<String, String> metadata) {
    return metadata.containsKey("jms.acknowledgeMode");
  }

  /** Whether a subscription's misses are to be acknowledged even while it has no consumer. */
  public static boolean dropsEarly(Map<String, String> properties) {
    return "true".equalsIgnoreCase(properties.get(DROP_EARLY));
  }

  public static Stream<String> dryRunValues(Map<String, String> properties) {
    return properties.entrySet().stream()
        .filter(each -> DRY_RUN.equalsIgnoreCase(each.getKey()) && each.getValue() != null)
        .map(Map.Entry::getValue);
  }

  /** Returns null if the subscription makes no choice. */
  public static String chosenIn(Map<String, String> properties, String key) {
    String value = properties.get(key);
    return value == null || value.isEmpty() ? null : value;
  }

  /** Whether a subscription's key is one of ours in a wrong case, which has no effect. */
  public static boolean isMiscased(String key) {
    return Stream.of(DIALECT, PLAIN_NAMES, EXACT, DROP_EARLY)
        .anyMatch(ours -> ours.equalsIgnoreCase(key) && !ours.equals(key));
  }

  /** Whether a declaration sets or removes this key. */
  public static boolean isDeclarable(String key) {
    return DECLARABLE.contains(key) || DRY_RUN.equalsIgnoreCase(key);
  }

  /** Copies the keys that are the daemon's business. */
  public static Map<String, String> forDaemon(Map<String, String> settings) {
    Map<String, String> ours = new HashMap<>(settings);
    ours.keySet().removeIf(key -> !key.startsWith("jms.") && !key.startsWith("filterd."));
    ours.keySet().removeAll(QUESTIONS);
    ours.values().removeIf(Objects::isNull);
    return ours;
  }

  private static boolean isBlank(String text) {
    return text == null || text.chars().allMatch(c -> " \t\f\r\n".indexOf(c) >= 0);
  }
}
