package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.DeclarationStore;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.BrokerService;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.common.naming.TopicName;

/** Declarations are a property of their namespace, whose policies the broker caches. */
public record PulsarDeclarations(PulsarService broker) implements DeclarationStore {
  private static final String KEY = "filterd.filters";
  private static final String BROKERS_OWN = "#pulsar.internal.";
  private static final long TIMEOUT_SECONDS = 10;

  static {
    Member.onlyMethod(BrokerService.class, "forEachTopic", 1);
    Member.method(
        org.apache.pulsar.broker.service.Subscription.class,
        "updateSubscriptionProperties",
        Map.class);
  }

  @Override
  public List<Subscription> subscriptions() {
    List<Subscription> all = new ArrayList<>();
    broker
        .getBrokerService()
        .forEachTopic(
            topic -> {
              if (topic instanceof PersistentTopic) {
                PulsarLedgers.subscriptionsOf(topic)
                    .forEach(each -> all.add(new PulsarSubscription(each)));
              }
            });
    return all;
  }

  @Override
  public String nameOf(Topic topic) {
    if (!topic.isPersistent() || ((PulsarTopic) topic).inner().isSystemTopic()) {
      return null;
    }
    return TopicName.get(TopicName.get(topic.name()).getPartitionedTopicName()).getLocalName();
  }

  @Override
  public CompletableFuture<String> declarationsFor(Topic topic) {
    return broker
        .getPulsarResources()
        .getNamespaceResources()
        .getPoliciesAsync(TopicName.get(topic.name()).getNamespaceObject())
        .thenApply(
            found -> found.map(policies -> policies.properties).map(all -> all.get(KEY)).orElse(""))
        .orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public CompletableFuture<Void> store(Subscription subscription, Map<String, String> properties) {
    if (!subscription.topic().mayWriteProperties()) {
      return CompletableFuture.failedFuture(new IllegalStateException("the topic has closed"));
    }
    // The broker shows its own properties, keeps them, and refuses a write that has any.
    Map<String, String> ours = new HashMap<>(properties);
    ours.keySet().removeIf(key -> key.startsWith(BROKERS_OWN));
    return ((PulsarSubscription) subscription)
        .inner()
        .updateSubscriptionProperties(ours)
        .copy()
        .orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS);
  }
}
