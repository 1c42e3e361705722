package io.github.pulsarfilter.hook.telemetry;

import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.prometheus.client.Collector;
import io.prometheus.client.Counter;
import io.prometheus.client.Gauge;
import io.prometheus.client.Histogram;
import java.util.List;
import java.util.Locale;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** The plugin's counters, which appear on the broker's own metrics page. */
public final class Metrics {
  private static final Counter ANSWERS =
      counter(
          "answers_total",
          "Entries offered to a consumer, by where the answer came from.",
          "source");
  private static final Counter SWEEP =
      counter("sweep_entries_total", "Entries handled ahead of the dispatcher.", "step");
  private static final Counter UNDECIDED =
      counter("undecided_total", "Entries that could not be decided, by reason.", "reason");
  private static final Counter STEERED =
      counter(
          "steered_entries_total",
          "Entries of a queue that did not go to the consumer that was offered them.",
          "outcome");
  private static final Gauge MEMORY = gauge("memory_bytes", "Memory that the hook holds.", "area");

  // Each exists from the start, or an alert on its increase would miss the first failure.
  private static final List<Counter.Child> FAILURES =
      Stream.of(Reason.values())
          .filter(Reason::isFailure)
          .map(reason -> UNDECIDED.labels(label(reason)))
          .toList();

  public static final Counter.Child ASKED = ANSWERS.labels("daemon");
  public static final Counter.Child SHARED = ANSWERS.labels("same_entry");
  public static final Counter.Child REMEMBERED = ANSWERS.labels("same_properties");
  public static final Counter.Child SWEEP_JUDGED = SWEEP.labels("judged");
  public static final Counter.Child SWEEP_CACHED = SWEEP.labels("from_cache");
  public static final Counter.Child SWEEP_DROPPED = SWEEP.labels("dropped");
  public static final Counter.Child RECORDED = SWEEP.labels("recorded");
  public static final Counter.Child HANDED_OVER = STEERED.labels("handed_over");
  public static final Counter.Child PARKED_FOR_ROOM = STEERED.labels("taker_busy");
  public static final Counter.Child PARKED_UNWANTED = STEERED.labels("no_taker");

  public static final Gauge LAST_TICK =
      gauge("last_tick_timestamp_seconds", "When a background task last ran to its end.", "task");
  public static final Counter PAUSES =
      counter(
          "pauses_total",
          "Times that a subscription let a broker thread go while it waited for an answer.");
  public static final Counter EXACT_DROPPED =
      counter(
          "exact_dropped_messages_total",
          "Members of batches that were acknowledged so that a consumer sees only the rest.");
  public static final Counter THIN_BATCHES =
      counter(
          "thin_batches_total",
          "Batches that were sent as a copy with fewer members, or with empty ones.");
  public static final Counter UNPLACED_ACKS =
      counter(
          "unplaced_acks_total",
          "Acknowledgements that were not applied, since their numbering was not certain.");
  public static final Counter BLOCKED =
      counter(
          "blocked_seconds_total", "Time that the broker's threads spent waiting for the daemon.");
  public static final Histogram ROUND_TRIPS =
      register(
          Histogram.build(
                  "filterd_hook_request_duration_seconds",
                  "Time from asking the daemon about some entries to having its answers.")
              .buckets(.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5)
              .create());

  private Metrics() {}

  public static void undecided(Reason failure) {
    FAILURES.get(failure.ordinal()).inc();
  }

  public static void memory(String area, LongSupplier bytes) {
    MEMORY.setChild(reading(bytes), area);
  }

  public static Gauge.Child reading(LongSupplier value) {
    return new Gauge.Child() {
      @Override
      public double get() {
        return value.getAsLong();
      }
    };
  }

  public static String label(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  public static Gauge gauge(String name, String help, String... labels) {
    return register(Gauge.build("filterd_hook_" + name, help).labelNames(labels).create());
  }

  private static Counter counter(String name, String help, String... labels) {
    return register(Counter.build("filterd_hook_" + name, help).labelNames(labels).create());
  }

  public static <T extends Collector> T register(T collector) {
    try {
      collector.register();
    } catch (IllegalArgumentException e) {
      LoggerFactory.getLogger(Metrics.class)
          .warn("filterd: another copy of this plugin has the metrics: {}", e.getMessage());
    }
    return collector;
  }
}
