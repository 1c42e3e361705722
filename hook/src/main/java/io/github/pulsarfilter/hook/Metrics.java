package io.github.pulsarfilter.hook;

import io.prometheus.client.Counter;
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

  static final Counter.Child ASKED = ANSWERS.labels("daemon");
  static final Counter.Child SHARED = ANSWERS.labels("same_entry");
  static final Counter.Child REMEMBERED = ANSWERS.labels("same_properties");
  static final Counter.Child SWEEP_JUDGED = SWEEP.labels("judged");
  static final Counter.Child SWEEP_DROPPED = SWEEP.labels("dropped");

  private Metrics() {}

  static void undecided(String reason) {
    UNDECIDED.labels(reason).inc();
  }

  private static Counter counter(String name, String help, String label) {
    Counter counter = Counter.build(name, help).labelNames(label).create();
    try {
      counter.register();
    } catch (IllegalArgumentException e) {
      LoggerFactory.getLogger(Metrics.class)
          .warn("filterd: {} belongs to another copy of this plugin", name);
    }
    return counter;
  }
}
