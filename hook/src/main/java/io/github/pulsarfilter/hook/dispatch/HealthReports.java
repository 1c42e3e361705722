package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.telemetry.Health;
import io.github.pulsarfilter.hook.telemetry.Health.Finding;
import io.github.pulsarfilter.hook.telemetry.Health.Report;
import io.github.pulsarfilter.hook.telemetry.Health.State;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionMetrics;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Completes a subscription's {@link Health} with what its settings and the daemon's state imply.
 */
record HealthReports(Settings settings, DaemonLink link) {
  private static final int MAX_CAUSE = 500;

  /** Returns null if it is no longer filtered. */
  Report of(Subscription subscription, Health health) {
    Map<String, String> properties = subscription.properties();
    var consumers = subscription.consumers();
    if (!subscription.exists()
        || (!subscription.isSelecting(properties)
            && consumers.stream().noneMatch(each -> Keys.asksForFiltering(each.metadata())))) {
      return null;
    }
    List<Finding> given = new ArrayList<>();
    if (settings.isDryRun(properties)) {
      String key = settings.dryRun() ? "the broker has filterdDryRun" : "it has " + Keys.DRY_RUN;
      given.add(
          new Finding(State.DRY_RUN, Health.CHOSEN, key + ", so consumers get every message"));
    }
    if (!link.isAnswering() && !health.deliversUnjudged()) {
      given.add(
          new Finding(
              State.HELD, Metrics.label(Reason.DAEMON_AWAY), "the daemon is not answering"));
    }
    if ("false".equalsIgnoreCase(properties.get(Keys.EXACT))) {
      given.add(new Finding(State.NOT_EXACT, Health.CHOSEN, "it has " + Keys.EXACT + "=false"));
    }
    return health.report(!consumers.isEmpty(), given);
  }

  /** Returns the facts that "filterd status" reads, or null. */
  Map<String, Object> factsOf(Subscription subscription, SubscriptionMetrics metrics) {
    Report report = of(subscription, metrics.health);
    if (report == null) {
      return null;
    }
    String cause = report.finding().cause();
    return Map.of(
        "topic", subscription.topic().name(),
        "subscription", subscription.name(),
        "state", Metrics.label(report.finding().state()),
        "reason", report.finding().reason(),
        "cause", cause.substring(0, Math.min(cause.length(), MAX_CAUSE)),
        "selected", report.selected(),
        "missed", report.missed(),
        "backlog", metrics.countMatchingBacklog());
  }
}
