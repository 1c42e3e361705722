package io.github.pulsarfilter.hook.internals;

import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherMultipleConsumers;

/**
 * Catches an entry that a Shared or Key_Shared dispatcher offers although it has been sent. The
 * dispatcher reads a replay twice if that ends together with another read, which is rare until
 * holds and parking make replays common. Call it under the dispatcher's monitor.
 */
public final class Repeats {
  private static final boolean SUPPORTED = PendingAcks.isSupported() && Cursors.isSupported();

  private final Subscription subscription;
  private final ServiceConfiguration broker;
  private Place furthest = Place.START;

  public Repeats(Subscription subscription) {
    this.subscription = subscription;
    this.broker = subscription.getTopic().getBrokerService().getPulsar().getConfiguration();
  }

  /** Returns true if the entry is a repeat, and has been blanked so that it can be rescheduled. */
  public boolean swallow(Place place, Entry entry, int messages, boolean batched) {
    if (furthest.isBefore(place)) {
      furthest = place;
      return false;
    }
    // An aborted transaction has a batch sent again while its consumer still counts as having it.
    if (!SUPPORTED
        || !(Dispatchers.of(subscription) instanceof PersistentDispatcherMultipleConsumers shared)
        || !(Cursors.hasAcknowledged(subscription, place)
            || (isWithAConsumer(place) && !(batched && broker.isTransactionCoordinatorEnabled())))
        || !PutBack.blank(entry)) {
      return false;
    }
    Dispatchers.count(shared, false, -messages);
    return true;
  }

  private boolean isWithAConsumer(Place place) {
    for (Consumer consumer : subscription.getConsumers()) {
      if (PendingAcks.contains(consumer, place)) {
        return true;
      }
    }
    return false;
  }
}
