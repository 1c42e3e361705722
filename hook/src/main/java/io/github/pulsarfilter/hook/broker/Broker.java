package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import java.util.Set;

/**
 * What is the same for all topics.
 *
 * @param supported the features whose reaches into this broker were found
 * @param keepsAckSets cursors do, or can be made to
 */
public record Broker(
    Settings settings,
    Clock clock,
    Scheduler scheduler,
    SchemaRegistry schemas,
    Topics topics,
    Repacker repacker,
    Set<Feature> supported,
    long rescheduleDelayMillis,
    boolean keepsAckSets,
    boolean hasTransactions) {

  /** Returns why a feature is not in force, or null. */
  public String obstacleTo(Feature feature) {
    if (!settings.isOn(feature)) {
      return "false".equalsIgnoreCase(settings.forDaemon().get(feature.key))
          ? "the broker has " + feature.key + "=false"
          : "the broker has no " + feature.key + "=true, which an untested release of Pulsar needs";
    } else if (!supported.contains(feature)) {
      return "the broker has internals that the plugin does not know";
    }
    return switch (feature) {
      case HOLD, STEERING, EXACT_BATCHES, DECLARATIONS -> null;
      case SWEEP -> settings.cacheBytes() > 0 ? null : "the broker has filterdCacheSizeMB=0";
      case BACKLOG -> obstacleTo(Feature.SWEEP);
      case THIN_BATCHES, REPACKED_BATCHES -> obstacleTo(Feature.EXACT_BATCHES);
    };
  }
}
