package io.github.pulsarfilter.hook;

import io.prometheus.client.Collector;
import io.prometheus.client.Counter;
import io.prometheus.client.Gauge;
import java.util.function.LongSupplier;
import org.slf4j.LoggerFactory;

/** The hook's counters, which appear on the broker's own metrics page. */
final class Metrics {
  private static final Counter ANSWERS =
      counter(
          "filterd_hook_answers_total",
          "Entries offered to a consumer, by where the answer came from.",
          "source");
  private static final Counter SWEEP =
      counter(
          "filterd_hook_sweep_entries_total", "Entries handled ahead of the dispatcher.", "step");
  private static final Counter UNDECIDED =
      counter(
          "filterd_hook_undecided_total",
          "Entries that could not be decided, by reason.",
          "reason");
  private static final Counter STEERED =
      counter(
          "filterd_hook_steered_entries_total",
          "Entries of a queue that did not go to the consumer that was offered them.",
          "outcome");
  private static final Gauge MEMORY =
      register(
          Gauge.build("filterd_hook_memory_bytes", "Memory that the hook holds.")
              .labelNames("area")
              .create());

  static final Counter.Child ASKED = ANSWERS.labels("daemon");
  static final Counter.Child SHARED = ANSWERS.labels("same_entry");
  static final Counter.Child REMEMBERED = ANSWERS.labels("same_properties");
  static final Counter.Child SWEEP_JUDGED = SWEEP.labels("judged");
  static final Counter.Child SWEEP_DROPPED = SWEEP.labels("dropped");

  static final Counter.Child HANDED_OVER = STEERED.labels("handed_over");
  static final Counter.Child PARKED_FOR_ROOM = STEERED.labels("taker_busy");
  static final Counter.Child PARKED_UNWANTED = STEERED.labels("no_taker");
  static final Counter PAUSES =
      register(
          Counter.build(
                  "filterd_hook_pauses_total",
                  "Times that a subscription let a broker thread go while it waited for an answer.")
              .create());

  static final Counter EXACT_DROPPED =
      register(
          Counter.build(
                  "filterd_hook_exact_dropped_total",
                  "Members of batches that were acknowledged so that a consumer sees only the"
                      + " rest.")
              .create());

  private Metrics() {}

  static void undecided(String reason) {
    UNDECIDED.labels(reason).inc();
  }

  static void memory(String area, LongSupplier bytes) {
    MEMORY.setChild(
        new Gauge.Child() {
          @Override
          public double get() {
            return bytes.getAsLong();
          }
        },
        area);
  }

  private static Counter counter(String name, String help, String label) {
    return register(Counter.build(name, help).labelNames(label).create());
  }

  private static <T extends Collector> T register(T collector) {
    try {
      collector.register();
    } catch (IllegalArgumentException e) {
      LoggerFactory.getLogger(Metrics.class)
          .warn("filterd: another copy of this plugin has the metrics: {}", e.getMessage());
    }
    return collector;
  }
}
