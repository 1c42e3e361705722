package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.apache.pulsar.broker.service.plugin.EntryFilter;

/** What the plugin makes of the broker that has loaded it. */
public final class PulsarBroker {
  /** The release lines that "make test-versions" covers. A probe checks names, not behaviour. */
  static final List<String> TESTED = List.of("3.0", "3.3", "4.0", "4.2", "5.0");

  /** By name, since older brokers have no such setting. */
  private static final String CLASSIC_SHARED =
      "subscriptionSharedUseClassicPersistentImplementation";

  private PulsarBroker() {}

  public static boolean isTested(String version) {
    return TESTED.stream().anyMatch(line -> version.startsWith(line + "."));
  }

  /** The last argument says that no consumer has yet subscribed to a topic that has the filter. */
  public static Broker of(
      PulsarService broker,
      Settings settings,
      PulsarScheduler scheduler,
      PulsarSchemas schemas,
      Class<? extends EntryFilter> filter,
      boolean inTime) {
    ServiceConfiguration conf = broker.getConfiguration();
    boolean classic =
        Boolean.parseBoolean(conf.getProperties().getProperty(CLASSIC_SHARED, "").strip());
    Set<Feature> supported = EnumSet.allOf(Feature.class);
    supported.removeIf(
        feature ->
            !switch (feature) {
              case HOLD -> Probes.HOLD;
              case SWEEP -> Probes.SWEEP && conf.getBrokerEntryPayloadProcessors().isEmpty();
              case BACKLOG -> Probes.BACKLOG;
              case DECLARATIONS -> Probes.DECLARATIONS && inTime;
              case STEERING -> Probes.STEERING && !classic;
              case EXACT_BATCHES, THIN_BATCHES -> Probes.EXACT;
              case REPACKED_BATCHES -> Probes.EXACT && inTime;
            });

    return new Broker(
        settings,
        new SystemClock(),
        scheduler,
        schemas,
        Probes.BACKLOG ? new PulsarTopics(broker.getBrokerService(), filter) : List::of,
        new PulsarRepacker(conf.getMaxMessageSize(), settings.cacheBytes() / 2),
        supported,
        conf.getDispatcherEntryFilterRescheduledMessageDelay(),
        conf.isAcknowledgmentAtBatchIndexLevelEnabled()
            || (Probes.ENABLING_ACK_SETS && settings.isOn(Feature.EXACT_BATCHES)),
        conf.isTransactionCoordinatorEnabled());
  }
}
