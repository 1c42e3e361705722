package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.ConsumerCommands;
import io.github.pulsarfilter.hook.broker.ConsumerCommands.Translator;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The {@link SentBatches} of a broker's persistent subscriptions. Each goes when its subscription
 * is deleted or its topic leaves.
 */
public final class Translators implements ConsumerCommands {
  private static final int TICKS_PER_TURN = 10;

  private final Broker broker;
  private final boolean supported;
  private final Map<Subscription, SentBatches> subscriptions = new ConcurrentHashMap<>();
  private final Map<Topic, StoredRecords> stores = new ConcurrentHashMap<>();
  private int ticks;

  /** They work even where exact batches are switched off, since another broker may have them on. */
  public Translators(Broker broker) {
    this.broker = broker;
    this.supported = broker.supported().contains(Feature.EXACT_BATCHES);
  }

  /** Returns null where acknowledgements need no translating, or cannot have it. */
  public SentBatches of(Subscription subscription) {
    if (!supported || subscription.ackSets() == null) {
      return null;
    }
    return subscriptions.computeIfAbsent(
        subscription,
        unused ->
            new SentBatches(
                subscription,
                broker,
                subscription.cursor().isDurable() ? storeOf(subscription.topic()) : null));
  }

  private StoredRecords storeOf(Topic topic) {
    return stores.computeIfAbsent(topic, StoredRecords::new);
  }

  /**
   * Whether some of its batches may have been made exact, though it may have no selector any more.
   */
  public boolean needsWatching(Subscription subscription) {
    SentBatches known = subscriptions.get(subscription);
    if (known != null) {
      return known.needsWatching();
    }
    Topic topic = subscription.topic();
    return supported
        && topic.isPersistent()
        && !topic.property(StoredRecords.KEY).isEmpty()
        && storeOf(topic).get(subscription.name()) != null;
  }

  @Override
  public Translator translatorFor(Subscription subscription, Consumer consumer, boolean needed) {
    SentBatches known = subscriptions.get(subscription);
    if (known != null) {
      return known;
    }
    boolean wanted =
        subscription.isFiltered(consumer)
            || needsWatching(subscription)
            || (needed && subscription.cursor().isDurable());
    return wanted ? of(subscription) : null;
  }

  /** Runs on the scheduler's thread. */
  public void tick() {
    if (++ticks % TICKS_PER_TURN == 0) {
      subscriptions.keySet().removeIf(subscription -> !subscription.exists());
      stores.keySet().removeIf(topic -> !topic.mayWriteProperties());
      subscriptions.values().forEach(each -> Threads.logFaults(each::tick));
    }
  }
}
