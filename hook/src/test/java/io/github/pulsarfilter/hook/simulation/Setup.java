package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.EnumSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Assertions;

/**
 * What stays the same throughout one schedule.
 *
 * @param off the features that are switched off
 * @param types one for each subscription
 * @param ownSelectors consumers may have selectors of their own
 */
record Setup(
    Focus focus,
    List<SubType> types,
    Set<Feature> off,
    boolean acceptsOnFailure,
    int cacheSizeMB,
    boolean keepsAckSets,
    int maxHoles,
    boolean pausesAtMaxHoles,
    int maxRead,
    int ledgerSize,
    boolean ownSelectors,
    boolean startsWithModel) {
  static final long RESCHEDULE_MILLIS = 1000;

  /** Makes events that seldom meet by chance more common. */
  enum Focus {
    NONE,
    /** A queue whose consumers wait for a model. */
    MODELS,
    /** A queue whose consumers return just as its filter retires, with a slow upkeep thread. */
    RETIREMENT,
    /** Half-done batches, while selectors change and consumers reconnect. */
    LATE_ACKS
  }

  static Setup from(SplittableRandom random, boolean keepsRecords) {
    Focus focus = Focus.values()[Math.max(0, random.nextInt(-5, 4))];
    boolean queue = focus == Focus.MODELS || focus == Focus.RETIREMENT;
    List<SubType> types =
        random
            .ints(1 + random.nextInt(4) / 3, 0, 6)
            .mapToObj(i -> i < 4 && !queue ? SubType.values()[i] : SubType.SHARED)
            .toList();
    Set<Feature> off = EnumSet.allOf(Feature.class);
    off.remove(Feature.DECLARATIONS); // they only set properties, as an operator does
    off.removeIf(feature -> feature == Feature.BACKLOG ? keepsRecords : random.nextInt(12) > 0);
    boolean fewHoles = !queue && random.nextInt(5) == 0;
    return new Setup(
        focus,
        types,
        off,
        random.nextInt(20) == 0,
        random.nextInt(12) == 0 ? 0 : 32,
        random.nextInt(4) > 0,
        fewHoles ? 8 : 10_000,
        fewHoles && random.nextBoolean(),
        random.nextBoolean() ? 100 : 1 + random.nextInt(8),
        random.nextBoolean() ? 1000 : 50,
        // Parked entries are holes that the plugin cannot close.
        queue || (!fewHoles && random.nextInt(3) > 0),
        focus != Focus.MODELS && random.nextBoolean());
  }

  boolean has(Feature feature) {
    return !off.contains(feature);
  }

  Settings settings() {
    Properties conf = new Properties();
    off.forEach(feature -> conf.put(feature.key, "false"));
    conf.put("filterdOnFailure", acceptsOnFailure ? "accept" : "hold");
    conf.put("filterdCacheSizeMB", cacheSizeMB);
    conf.put("filterdSelectorHistoryEnabled", "false");
    return Settings.read(conf, true, Assertions::fail);
  }
}
