package io.github.pulsarfilter.hook.history;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a partition's {@link SelectorHistory} in a property of the topic. It runs on the
 * scheduler's thread.
 *
 * <p>A cursor's properties would not do. An update replaces the ordinary ones. Pulsar 3 and 4.0
 * show an internal one only until the next update, and then refuse a client that writes it back.
 *
 * <p>A deletion is seen only while this exists. So a subscription that is deleted and made again
 * before the loaded partition has filtered anything inherits the old history.
 */
public final class StoredHistory {

  private static final String KEY = "filterd.selectors";

  /** A write holds up a change of ledger, so a burst of changes shares few. */
  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Topic topic;
  private final Clock clock;
  private final SelectorHistory history;
  private final Map<String, Subscription> noted = new HashMap<>();
  private CompletableFuture<Void> write = CompletableFuture.completedFuture(null);
  private long writtenAt;
  private boolean mayDiffer;
  private boolean wasFull;

  public StoredHistory(Topic topic, Clock clock) {
    this.clock = clock;
    this.writtenAt = clock.nanos() - PAUSE_NANOS;
    this.topic = topic;
    this.history = new SelectorHistory(topic.property(KEY));
    forgetDeleted();
  }

  public void note(
      Subscription subscription, long millis, Position from, SelectorLog.Choice choice) {
    String name = subscription.name();
    if (!subscription.equals(topic.subscription(name))) {
      return;
    }
    Subscription earlier = noted.put(name, subscription);
    if (earlier != null && !earlier.cursor().isSameAs(subscription.cursor())) {
      history.forget(name); // it was deleted and made again
    }
    if (!history.add(name, millis, from, choice) && !wasFull) {
      wasFull = true;
      new SubscriptionLog(subscription)
          .once("full", "the topic's history of selectors is full, so changes are only logged");
    }
    mayDiffer = true;
    save();
  }

  public void forgetDeleted() {
    noted
        .values()
        .removeIf(
            subscription -> {
              Subscription now = topic.subscription(subscription.name());
              boolean deleted = now == null || !now.cursor().isSameAs(subscription.cursor());
              if (deleted) {
                history.forget(subscription.name());
              }
              return deleted;
            });
    history.keepOnly(name -> topic.subscription(name) != null);
    mayDiffer = true;
  }

  public void save() {
    boolean failed = write.isCompletedExceptionally();
    if (!(mayDiffer || failed)
        || !write.isDone()
        || clock.nanos() - writtenAt < (failed ? RETRY_NANOS : PAUSE_NANOS)) {
      return;
    }
    mayDiffer = false;
    String text = history.toString();
    // The broker shows a value that it has failed to store.
    if (failed || !text.equals(topic.property(KEY))) {
      writtenAt = clock.nanos();
      write = topic.setProperty(KEY, text); // the broker logs a failure
    }
  }
}
