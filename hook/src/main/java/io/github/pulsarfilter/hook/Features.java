package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Ledgers;
import io.github.pulsarfilter.hook.internals.PutBack;
import io.github.pulsarfilter.hook.internals.SharedQueue;
import java.util.Map;
import org.apache.pulsar.broker.ServiceConfiguration;

/** Which of the optional features are in force: switched on, and possible on this broker. */
final class Features {
  /** By name, since older brokers have no such setting. */
  private static final String CLASSIC_SHARED =
      "subscriptionSharedUseClassicPersistentImplementation";

  private Features() {}

  static Map<String, Boolean> of(Settings settings, ServiceConfiguration broker) {
    boolean classic =
        Boolean.parseBoolean(broker.getProperties().getProperty(CLASSIC_SHARED, "").strip());
    boolean exact =
        settings.exactBatches()
            && ExactBatches.isSupported()
            && broker.isAcknowledgmentAtBatchIndexLevelEnabled();
    return Map.of(
        "hold",
        settings.hold() && PutBack.isSupported(),
        "sweep",
        settings.sweep() && settings.cacheBytes() > 0 && Ledgers.isSupported(broker),
        "steering",
        settings.steering() && PutBack.isSupported() && SharedQueue.isSupported() && !classic,
        "exact_batches",
        exact,
        "thin_batches",
        exact && ThinBatches.obstacle(settings, broker) == null);
  }
}
