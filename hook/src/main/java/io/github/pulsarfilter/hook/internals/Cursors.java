package io.github.pulsarfilter.hook.internals;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.bookkeeper.mledger.Position;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.common.api.proto.CommandAck.AckType;

/** A persistent subscription's cursor. */
public final class Cursors {
  /** An entry to acknowledge, and how many messages the broker would count for it. */
  public record Drop(Place place, int messages) {}

  private static final boolean READS_ACK_SETS =
      Probe.orNull(
              "skipping a batch's acknowledged members",
              () ->
                  ManagedCursor.class.getMethod(
                      "getDeletedBatchIndexesAsLongArray", Position.class))
          != null;

  private Cursors() {}

  private static ManagedCursor of(Subscription subscription) {
    return ((PersistentSubscription) subscription).getCursor();
  }

  /** Returns a bitmap of the members not yet acknowledged, or null if none has been. */
  public static long[] pendingMembers(Subscription subscription, Entry entry) {
    return READS_ACK_SETS && subscription instanceof PersistentSubscription
        ? of(subscription).getDeletedBatchIndexesAsLongArray(entry.getPosition())
        : null;
  }

  public static long[] pendingMembersAt(Subscription subscription, Place place) {
    return READS_ACK_SETS
        ? of(subscription).getDeletedBatchIndexesAsLongArray(place.position())
        : null;
  }

  public static boolean hasAcknowledged(Subscription subscription, Place place) {
    return of(subscription).isMessageDeleted(place.position());
  }

  /** Returns the place up to which every entry has been acknowledged. */
  public static Place markDeletePosition(Subscription subscription) {
    return Place.of(of(subscription).getMarkDeletedPosition());
  }

  public static boolean hasReadAll(Subscription subscription) {
    return !of(subscription).hasMoreEntries();
  }

  /** Returns where the dispatcher's next read starts. */
  public static Place readPosition(Subscription subscription) {
    return Place.of(of(subscription).getReadPosition());
  }

  /**
   * Acknowledges entries that no filter call will see, counts them as rejected, and returns those
   * that were still unacknowledged. It may take the dispatcher's monitor.
   */
  public static List<Drop> acknowledge(Subscription subscription, List<Drop> drops) {
    ManagedCursor cursor = of(subscription);
    List<Position> positions = new ArrayList<>(drops.size());
    List<Drop> open = new ArrayList<>(drops.size());
    long messages = 0;
    for (Drop drop : drops) {
      Position position = drop.place.position();
      if (!cursor.isMessageDeleted(position)) {
        positions.add(position);
        open.add(drop);
        messages += drop.messages;
      }
    }
    if (!positions.isEmpty()) {
      Dispatchers.count(Dispatchers.of(subscription), true, messages);
      subscription.acknowledgeMessage(positions, AckType.Individual, Map.of());
    }
    return open;
  }
}
