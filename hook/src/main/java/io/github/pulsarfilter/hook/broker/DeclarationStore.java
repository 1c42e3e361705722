package io.github.pulsarfilter.hook.broker;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Where declarations are kept, and where they take effect. No call waits, and each has a deadline.
 */
public interface DeclarationStore {
  /** Lists those of every persistent topic that is loaded. */
  List<Subscription> subscriptions();

  /**
   * Returns a topic's name within its namespace, without any partition or segment; or null for one
   * that is not persistent, or is the broker's own.
   */
  String nameOf(Topic topic);

  /** Gives the declarations of a topic's namespace: the same object, until they are updated. */
  CompletableFuture<String> declarationsFor(Topic topic);

  /** Replaces a subscription's properties. */
  CompletableFuture<Void> store(Subscription subscription, Map<String, String> properties);
}
