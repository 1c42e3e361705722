package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.proto.Role;
import io.github.pulsarfilter.proto.SubscriptionType;
import java.util.List;
import java.util.Map;

/** What makes two rules of a topic the same rule. */
record RuleKey(Role role, SubscriptionType type, Map<String, String> settings) {

  /** The consumer may be null. */
  static RuleKey ofSubscription(Map<String, String> properties, Consumer consumer) {
    Map<String, String> settings = Keys.forDaemon(properties);
    // These change no answer.
    settings
        .keySet()
        .removeIf(
            key ->
                Keys.DRY_RUN.equalsIgnoreCase(key)
                    || Keys.DROP_EARLY.equals(key)
                    || Keys.DECLARED.equals(key));
    // Only where it can matter, so that all consumers usually share the subscription's rule.
    if (consumer != null && settings.getOrDefault(Keys.SELECTOR, "").contains("JMSDestination")) {
      settings.compute(
          Keys.DESTINATION_TYPE, (key, own) -> consumer.metadata().getOrDefault(key, own));
    }
    return new RuleKey(
        Role.ROLE_SUBSCRIPTION, SubscriptionType.SUBSCRIPTION_TYPE_UNSPECIFIED, settings);
  }

  static RuleKey ofBacklog(Map<String, String> properties) {
    RuleKey own = ofSubscription(properties, null);
    return new RuleKey(Role.ROLE_BACKLOG, own.type, own.settings);
  }

  /** How selectors are read is the subscription's to choose, so a change makes a new rule. */
  static RuleKey ofConsumer(Map<String, String> properties, Consumer consumer) {
    SubscriptionType type = SubscriptionType.valueOf("SUBSCRIPTION_TYPE_" + consumer.type());
    Map<String, String> settings = Keys.forDaemon(consumer.metadata());
    for (String key : List.of(Keys.DIALECT, Keys.PLAIN_NAMES)) {
      String chosen = Keys.chosenIn(properties, key);
      settings.compute(key, (unused, own) -> chosen != null ? chosen : own);
    }
    return new RuleKey(Role.ROLE_CONSUMER, type, settings);
  }
}
