package io.github.pulsarfilter.hook;

import java.util.HashMap;
import java.util.Map;
import org.apache.pulsar.broker.service.Subscription;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the operator about one subscription: once for each thing, not once for each entry. */
final class Notices {
  private static final Logger LOG = LoggerFactory.getLogger(Notices.class);

  private final String subject;
  private final Map<String, String> said = new HashMap<>();
  private volatile String trouble;

  Notices(Subscription subscription) {
    subject =
        "[%s] [%s]"
            .formatted(subscription.getTopicName(), subscription.getName())
            .replaceAll("\\p{Cntrl}", "?");
  }

  /** Says the first message of each kind. */
  synchronized void once(String kind, String message) {
    if (said.putIfAbsent(kind, message) == null) {
      LOG.warn("filterd: {} {}", subject, message);
    }
  }

  /** Says that entries cannot be decided for now, unless that is what was said last. */
  void trouble(Undecided cause, String consequence) {
    String message = consequence + ": " + cause.getMessage();
    if (!message.equals(trouble)) {
      trouble = message;
      LOG.warn("filterd: {} {}", subject, message);
    }
  }

  void decided() {
    if (trouble != null) {
      trouble = null;
      LOG.info("filterd: {} filtering again", subject);
    }
  }
}
