package io.github.pulsarfilter.hook.broker;

import java.util.concurrent.CompletableFuture;

/** Prepares for a consumer that has just subscribed. */
public interface Admission {
  /** The consumer gets nothing until the result is done, and is disconnected if that fails. */
  CompletableFuture<Void> admit(Subscription subscription, Consumer consumer);
}
