package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.daemon.BundledDaemon;
import io.github.pulsarfilter.hook.daemon.Channels;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.declarations.Declarations;
import io.github.pulsarfilter.hook.dispatch.Filters;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.model.Verdict;
import io.github.pulsarfilter.hook.pulsar.Connections;
import io.github.pulsarfilter.hook.pulsar.Contexts;
import io.github.pulsarfilter.hook.pulsar.PulsarBroker;
import io.github.pulsarfilter.hook.pulsar.PulsarConsumer;
import io.github.pulsarfilter.hook.pulsar.PulsarDeclarations;
import io.github.pulsarfilter.hook.pulsar.PulsarEntry;
import io.github.pulsarfilter.hook.pulsar.PulsarScheduler;
import io.github.pulsarfilter.hook.pulsar.PulsarSchemas;
import io.github.pulsarfilter.hook.pulsar.PulsarSubscription;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;
import org.apache.pulsar.broker.service.plugin.FilterContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The entry filter that the broker loads. It never throws, and every wait in it has a deadline. The
 * broker makes an instance for each topic, so all state lives in the one {@link Filters}.
 */
public final class JmsEntryFilter implements EntryFilter {
  private static final Logger LOG = LoggerFactory.getLogger(JmsEntryFilter.class);
  private static final AtomicLong FAULTS = new AtomicLong();
  private static volatile Filters filters;

  static {
    Threads.logFaults(Status::loaded);
  }

  /** The broker makes one as it starts, and one as it loads each topic. */
  public JmsEntryFilter() {
    if (filters == null) {
      Threads.logFaults(
          () -> {
            PulsarService pulsar = Connections.findBroker();
            if (pulsar != null) {
              start(pulsar, true);
            }
          });
    }
  }

  @Override
  public FilterResult filterEntry(Entry entry, FilterContext context) {
    PulsarSubscription subscription = null;
    PulsarConsumer consumer = null;
    try {
      subscription = Contexts.subscriptionIn(context);
      consumer = Contexts.consumerIn(context, subscription);

      Filters started =
          filters != null
              ? filters
              : start(subscription.inner().getTopic().getBrokerService().getPulsar(), false);
      Status.tell(consumer);
      return resultOf(started.filter(subscription, consumer, new PulsarEntry(entry)));
    } catch (Throwable fault) {
      Threads.logFaults(() -> report(fault));
      return afterFault(subscription, consumer, entry);
    }
  }

  private static FilterResult afterFault(
      Subscription subscription, Consumer consumer, Entry entry) {
    boolean blanked = false;
    try {
      blanked = new PulsarEntry(entry).isBlanked();
      return resultOf(filters.afterFault(subscription, consumer, new PulsarEntry(entry)));
    } catch (Throwable again) { // it has not started, or the subscription is not known
      return blanked ? FilterResult.RESCHEDULE : FilterResult.ACCEPT;
    }
  }

  private static FilterResult resultOf(Verdict verdict) {
    return verdict == Verdict.ACCEPT
        ? FilterResult.ACCEPT
        : verdict == Verdict.REJECT ? FilterResult.REJECT : FilterResult.RESCHEDULE;
  }

  private static void report(Throwable fault) {
    long count = FAULTS.incrementAndGet();
    Metrics.undecided(Reason.PLUGIN_FAULT);
    if (Long.bitCount(count) == 1) {
      LOG.error(
          "filterd: an entry was not judged, after an internal fault ({} so far)", count, fault);
    }
  }

  private static synchronized Filters start(PulsarService pulsar, boolean atLoad) {
    if (filters != null) {
      return filters;
    }
    Settings settings =
        Status.settingsIn(
            pulsar.getConfiguration().getProperties(),
            complaint -> LOG.error("filterd: {}", complaint));
    BooleanSupplier isStopping =
        () ->
            pulsar.getState() == PulsarService.State.Closing
                || pulsar.getState() == PulsarService.State.Closed;
    PulsarScheduler scheduler = new PulsarScheduler("upkeep", isStopping);
    PulsarSchemas schemas = new PulsarSchemas(pulsar);
    Broker broker =
        PulsarBroker.of(pulsar, settings, scheduler, schemas, JmsEntryFilter.class, atLoad);
    BundledDaemon bundled =
        settings.address().isEmpty() && !settings.tls().isWanted()
            ? new BundledDaemon(
                settings.bundled(),
                pulsar.getConfiguration().getNarExtractionDirectory(),
                isStopping)
            : null;
    DaemonLink link =
        new DaemonLink(settings, broker.clock(), bundled, () -> new Channels(settings));
    PulsarScheduler declaring = new PulsarScheduler("declarations", isStopping);
    Declarations declarations =
        broker.obstacleTo(Feature.DECLARATIONS) == null
            ? new Declarations(new PulsarDeclarations(pulsar), declaring)
            : null;
    Filters started =
        new Filters(
            broker,
            link,
            Metrics.register(new SubscriptionCollector(settings.labelledSubscriptions())),
            each -> declarations == null || declarations.agreesWith(each));
    schemas.watch(started::schemaChanged);
    if (broker.supported().contains(Feature.EXACT_BATCHES)) {
      Connections.intercept(
          pulsar,
          started.translators,
          started,
          (subscription, consumer) -> {
            Status.tellHealth(subscription, consumer);
            return declarations != null
                ? declarations.apply(subscription)
                : CompletableFuture.completedFuture(null);
          });
    }
    Threads.logFaults(() -> Status.started(broker, link, started));
    if (declarations != null) {
      declaring.every(Declarations.TICK_MILLIS, declarations::tick);
    }
    new PulsarScheduler("link", isStopping).every(DaemonLink.MAINTAIN_MILLIS, link::maintain);
    scheduler.every(Filters.TICK_MILLIS, started::tick);
    filters = started;
    if (bundled != null) {
      bundled.start(); // last, since after a fault above the next entry starts again
    }
    return started;
  }

  @Override
  public void close() {
    // Other topics' instances go on using the filters, whose threads end with the broker.
  }
}
