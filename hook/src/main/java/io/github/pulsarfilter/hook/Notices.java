package io.github.pulsarfilter.hook;

import java.util.HashMap;
import java.util.Map;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the operator about one subscription: once for each thing, not once for each entry. */
final class Notices {
  private static final Logger LOG = LoggerFactory.getLogger(Notices.class);

  private final String subject;
  private final Map<String, String> said = new HashMap<>();
  private volatile String trouble;

  Notices(Subscription subscription) {
    subject = subjectOf(subscription);
  }

  static String subjectOf(Subscription subscription) {
    return printable("[%s] [%s]".formatted(subscription.getTopicName(), subscription.getName()));
  }

  /** Names and selectors come from tenants, and must not forge a line of the log. */
  static String printable(String text) {
    return text.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]", "?");
  }

  /** Says the first message of each kind. */
  synchronized void once(String kind, String message) {
    if (said.putIfAbsent(kind, message) == null) {
      LOG.warn("filterd: {} {}", subject, printable(message));
    }
  }

  /** Says a message, unless it was the last of its kind. */
  synchronized void ifNew(String kind, String message) {
    if (!message.equals(said.put(kind, message))) {
      LOG.warn("filterd: {} {}", subject, printable(message));
    }
  }

  /** Says that entries cannot be decided for now, unless that is what was said last. */
  void trouble(Undecided cause, String consequence) {
    String message = consequence + ": " + cause.getMessage();
    if (!message.equals(trouble)) {
      trouble = message;
      LOG.warn("filterd: {} {}", subject, printable(message));
    }
  }

  /**
   * Counts and says what is out of the ordinary in a verdict.
   *
   * @param refusedAsMixed the consumer wants some of a batch, but may not have it
   */
  void decided(
      Offered offered, Answer answer, Offer offer, FilterResult result, boolean refusedAsMixed) {
    if (trouble != null) {
      trouble = null;
      LOG.info("filterd: {} filtering again", subject);
    }
    if (result == FilterResult.ACCEPT && !answer.unreadable.isEmpty()) {
      Metrics.undecided("unreadable");
      once(
          "unreadable",
          "entries that cannot be read are delivered, first at "
              + offered.place()
              + ": "
              + answer.unreadable);
    } else if (result == FilterResult.ACCEPT && offer.doubts(answer)) {
      Metrics.undecided("bad_value");
      once(
          "doubt",
          "messages that cannot be decided are delivered, first at "
              + offered.place()
              + ": "
              + answer.doubt);
    } else if (refusedAsMixed) {
      once(
          "mixed",
          "a batch with messages for other consumers cannot go to one that does not check each"
              + " message; it waits for one that does, or that wants it all");
    }
  }
}
