package io.github.pulsarfilter.hook;

import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;

/** A subscription's properties and consumers at one moment. */
record Audience(
    Subscription subscription,
    Map<String, String> properties,
    List<Consumer> consumers,
    boolean dryRun) {

  static Audience of(Subscription subscription, Settings settings) {
    Map<String, String> properties = subscription.getSubscriptionProperties();
    return new Audience(
        subscription,
        properties,
        List.copyOf(subscription.getConsumers()),
        settings.isDryRun(properties));
  }

  /** Compares identities: an update installs a new map, and a consumer's metadata never changes. */
  boolean isCurrent() {
    Iterator<Consumer> connected = subscription.getConsumers().iterator();
    for (Consumer consumer : consumers) {
      if (!connected.hasNext() || connected.next() != consumer) {
        return false;
      }
    }
    return !connected.hasNext() && subscription.getSubscriptionProperties() == properties;
  }

  /** By identity, since one that has subscribed again on the same connection is equal. */
  boolean has(Consumer consumer) {
    return consumers.stream().anyMatch(each -> each == consumer);
  }

  boolean isFiltered(Consumer consumer) {
    return Keys.isFiltered(subscription, properties, consumer);
  }
}
