package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.dispatch.Filters;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.pulsar.PulsarBroker;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.Gauge;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.StandardMBean;
import org.apache.pulsar.PulsarVersion;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the plugin says of itself, in metrics and as a URL's query for the commands. The admin API
 * shows no plugin's settings, and a proxy does not pass the metrics. But the API lists the broker's
 * MBeans to a superuser, and a consumer's metadata to any role that may consume.
 */
final class Status {
  private static final Logger LOG = LoggerFactory.getLogger(Status.class);

  /** A consumer that gives this key no value finds the status there after its first entry. */
  private static final String QUESTION = Keys.STATUS;

  /** The attributes of the MBean. */
  public interface View {
    default String getStatus() {
      return query();
    }

    /** A line for each filtered subscription of the topics that are loaded. */
    default String getHealth() {
      return health(topic -> true);
    }

    /** The names of the counts that Starlight's filters have added to. */
    default List<String> getStarlightCounts() {
      return Collections.list(CollectorRegistry.defaultRegistry.metricFamilySamples()).stream()
          .filter(family -> family.name.startsWith("pulsar_jmsfilter_"))
          .flatMap(family -> family.samples.stream())
          .filter(sample -> sample.name.endsWith("_count") && sample.value > 0)
          .map(sample -> sample.name)
          .distinct()
          .toList();
    }
  }

  private static final Map<String, Object> FACTS = new ConcurrentHashMap<>();
  private static volatile DaemonLink link;
  private static volatile Filters filters;

  private Status() {}

  static Settings settingsIn(
      Properties brokerConf, java.util.function.Consumer<String> complaints) {
    return Settings.read(brokerConf, PulsarBroker.isTested(PulsarVersion.getVersion()), complaints);
  }

  /** Shows that the broker has the plugin, before any entry has been offered. */
  static void loaded() {
    String version = version();
    Metrics.gauge("info", "Always 1.", "version")
        .labels(SubscriptionCollector.label(version))
        .set(1);
    FACTS.put("version", version);
    BrokerConf.read().ifPresent(conf -> note(settingsIn(conf, complaint -> {})));
    if (!PulsarBroker.isTested(PulsarVersion.getVersion())) {
      FACTS.put("untestedPulsar", PulsarVersion.getVersion());
    }
    try {
      ManagementFactory.getPlatformMBeanServer()
          .registerMBean(
              new StandardMBean(new View() {}, View.class), new ObjectName("filterd:type=Plugin"));
    } catch (JMException e) {
      LOG.warn("filterd: this copy of the plugin has no MBean: {}", e.toString());
    }
  }

  /** The build writes it into the .nar. */
  private static String version() {
    try (InputStream file = Status.class.getResourceAsStream("/META-INF/filterd-version")) {
      return file != null
          ? new String(file.readAllBytes(), StandardCharsets.UTF_8).strip()
          : "unknown";
    } catch (IOException e) {
      return "unknown";
    }
  }

  /** Returns the settings that change a verdict. */
  private static Map<String, String> note(Settings settings) {
    Map<String, String> set = settings.ofVerdicts();
    set.forEach((key, value) -> FACTS.put("setting." + key, value));
    FACTS.put("dryRun", settings.dryRun());
    return set;
  }

  static void started(Broker broker, DaemonLink daemon, Filters started) {
    filters = started;
    Settings settings = broker.settings();
    Gauge features =
        Metrics.gauge(
            "feature_enabled",
            "1 if a feature is switched on, and this broker allows it.",
            "feature");
    for (Feature feature : Feature.values()) {
      boolean on = broker.obstacleTo(feature) == null;
      features.labels(Metrics.label(feature)).set(on ? 1 : 0);
      FACTS.put("feature." + Metrics.label(feature), on);
    }
    FACTS.put("keepsAckSets", broker.keepsAckSets());
    Gauge verdicts =
        Metrics.gauge("setting_info", "1 for a setting that changes verdicts.", "key", "value");
    // Not every broker escapes a label's value, and no right value has other characters.
    note(settings)
        .forEach((key, value) -> verdicts.labels(key, value.replaceAll("[^\\w-]", "_")).set(1));
    Metrics.gauge("dry_run", "1 if the whole broker is in a dry run.")
        .set(settings.dryRun() ? 1 : 0);
    Metrics.gauge("daemon_up", "1 if the daemon is connected and answering.")
        .setChild(Metrics.reading(() -> daemon.isAnswering() ? 1 : 0));
    link = daemon;
    if (FACTS.containsKey("untestedPulsar")) {
      LOG.warn(
          "filterd: Pulsar {} is of a release line that this plugin was not tested on, so what"
              + " could lose a message there is off unless its key is set to true. Off: {}",
          PulsarVersion.getVersion(),
          Stream.of(Feature.values())
              .filter(each -> !settings.isOn(each))
              .map(each -> each.key)
              .toList());
    }
  }

  static void tell(Consumer consumer) {
    if (consumer != null && "".equals(consumer.metadata().get(QUESTION))) {
      // The key is there, so a thread that reads the map meanwhile sees it whole.
      consumer.metadata().replace(QUESTION, query());
    }
  }

  /** A role that may consume a topic learns of that topic alone, once it has sent its permits. */
  static void tellHealth(Subscription subscription, Consumer consumer) {
    if ("".equals(consumer.metadata().get(Keys.HEALTH))) {
      // The line break tells an answer of no lines from no answer.
      consumer.metadata().replace(Keys.HEALTH, health(subscription.topic()::equals) + "\n");
    }
  }

  private static String health(Predicate<Topic> asked) {
    Filters started = filters;
    return started == null
        ? ""
        : started.health(asked).stream().map(Status::queryOf).collect(Collectors.joining("\n"));
  }

  private static String query() {
    DaemonLink daemon = link;
    Map<String, Object> facts = new TreeMap<>(FACTS);
    if (daemon != null) {
      facts.put("daemonUp", daemon.isAnswering());
      facts.put("daemonFault", daemon.lastFault());
    }
    return queryOf(facts);
  }

  private static String queryOf(Map<String, Object> facts) {
    return facts.entrySet().stream()
        .map(
            fact ->
                fact.getKey()
                    + "="
                    + URLEncoder.encode(fact.getValue().toString(), StandardCharsets.UTF_8))
        .collect(Collectors.joining("&"));
  }
}
