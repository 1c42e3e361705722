package io.github.pulsarfilter.hook;

import io.prometheus.client.Gauge;
import java.util.List;

/**
 * Shows the keys of broker.conf that change a verdict, so that the commands can judge as the broker
 * does. The admin API shows no plugin's keys.
 */
final class VerdictSettings {
  private static final List<String> KEYS =
      List.of("filterdDialect", "jmsProcessingMode", "jmsProcessJMSExpiration");

  private VerdictSettings() {}

  static void show(Settings settings) {
    Gauge gauge =
        Gauge.build("filterd_hook_setting_info", "1 for a setting that changes verdicts.")
            .labelNames("key", "value")
            .create();
    for (String key : KEYS) {
      String value = settings.forDaemon().getOrDefault(key, "");
      if (!value.isEmpty()) {
        // Not every broker escapes a label's value, and no right value has other characters.
        gauge.labels(key, value.replaceAll("[^\\w-]", "_")).set(1);
      }
    }
    Metrics.register(gauge);
  }
}
