package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Cursors;
import java.util.Map;
import org.apache.pulsar.broker.service.Subscription;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs each selector of a subscription with the position from which it applies, so that what a
 * wrong one has dropped can be replayed.
 *
 * <p>That is the first unacknowledged entry. The cursor's read position would be too late, since
 * whatever is parked or delivered again is judged again.
 */
final class SelectorLog {
  private static final Logger LOG = LoggerFactory.getLogger(SelectorLog.class);
  private static final int MAX_QUOTED = 200;

  /** What decides which messages go. The selector is null if none is active. */
  private record Choice(String selector, String dialect, boolean dryRun) {
    @Override
    public String toString() {
      return (selector != null ? quote(selector) : "none")
          + (dialect != null ? " in the dialect " + quote(dialect) : "")
          + (dryRun ? " (dry run)" : "");
    }
  }

  private static final Choice NONE = new Choice(null, null, false);

  private final Subscription subscription;
  private final Settings settings;
  private volatile Map<String, String> seen;
  private Choice choice = NONE;
  private String since;

  SelectorLog(Subscription subscription, Settings settings) {
    this.subscription = subscription;
    this.settings = settings;
  }

  /** Call after reading the subscription's properties, and before judging anything by them. */
  void update() {
    if (subscription.getSubscriptionProperties() != seen
        && subscription.getTopic().isPersistent()) {
      logAnyChange();
    }
  }

  private synchronized void logAnyChange() {
    Map<String, String> properties = subscription.getSubscriptionProperties();
    Choice next =
        new Choice(
            Keys.statesSelector(properties) ? properties.get(Keys.SELECTOR) : null,
            Keys.dialectIn(properties),
            settings.isDryRun(properties));
    if (!next.equals(choice)) {
      String from = firstUnacknowledged();
      LOG.info(
          "filterd: {} {}",
          Notices.subjectOf(subscription),
          Notices.printable(describe(next, from)));
      choice = next;
      since = from;
    }
    seen = properties;
  }

  private String firstUnacknowledged() {
    try {
      return Cursors.markDeletePosition(subscription).plus(1).toString();
    } catch (RuntimeException | LinkageError e) {
      return "unknown (" + e + ")"; // a broker that differs must go on filtering
    }
  }

  private String describe(Choice next, String from) {
    String now = "the selector is %s from position %s".formatted(next, from);
    return since == null ? now : "%s; it was %s from position %s".formatted(now, choice, since);
  }

  private static String quote(String text) {
    int length = text.codePointCount(0, text.length());
    return length <= MAX_QUOTED
        ? '"' + text + '"'
        : "\"%s...\" (%d characters)"
            .formatted(text.substring(0, text.offsetByCodePoints(0, MAX_QUOTED)), length);
  }
}
