package io.github.pulsarfilter.hook.internals;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;

/** Something kept for each consumer while it is connected. */
final class Accounts<T> {
  private final Subscription subscription;
  private final Supplier<T> opener;

  // By identity, since a consumer that reconnects equals its former self.
  private final Map<Consumer, T> accounts = new IdentityHashMap<>();

  Accounts(Subscription subscription, Supplier<T> opener) {
    this.subscription = subscription;
    this.opener = opener;
  }

  /** Whether this very consumer is connected, and not one that has taken its place. */
  static boolean isConnected(Consumer consumer) {
    return consumer.getSubscription().getConsumers().stream().anyMatch(each -> each == consumer);
  }

  synchronized T open(Consumer consumer) {
    return accounts.computeIfAbsent(consumer, key -> opener.get());
  }

  /** Closes the accounts of those that have left, and visits the others with no lock held. */
  void forEachConnected(BiConsumer<Consumer, T> visitor) {
    Map<Consumer, T> current;
    synchronized (this) {
      if (accounts.isEmpty()) {
        return;
      }
      Set<Consumer> connected = Collections.newSetFromMap(new IdentityHashMap<>());
      connected.addAll(subscription.getConsumers());
      accounts.keySet().retainAll(connected);
      current = new IdentityHashMap<>(accounts);
    }
    current.forEach(visitor);
  }
}
