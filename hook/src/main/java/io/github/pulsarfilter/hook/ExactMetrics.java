package io.github.pulsarfilter.hook;

import io.prometheus.client.Counter;
import org.slf4j.LoggerFactory;

/** What exact batches add to the broker's metrics page. */
final class ExactMetrics {
  static final Counter DROPPED =
      Counter.build(
              "filterd_hook_exact_dropped_total",
              "Members of batches that were acknowledged so that a consumer sees only the rest.")
          .create();

  static {
    try {
      DROPPED.register();
    } catch (IllegalArgumentException e) {
      LoggerFactory.getLogger(ExactMetrics.class)
          .warn("filterd: another copy of this plugin has the metrics: {}", e.getMessage());
    }
  }

  private ExactMetrics() {}
}
