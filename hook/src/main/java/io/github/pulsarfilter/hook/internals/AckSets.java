package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Field;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.apache.bookkeeper.mledger.Position;
import org.apache.bookkeeper.mledger.impl.ManagedCursorImpl;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.common.api.proto.CommandAck.AckType;

/** A cursor's record of partly acknowledged batches. A set bit is a member still to deliver. */
public final class AckSets {
  private static final Field SETS =
      Probe.orNull(
          "making batches exact",
          () -> {
            Cursors.require();
            PersistentTopic.class.getMethod("getMaxUnackedMessagesOnSubscription");
            return Probe.field(ManagedCursorImpl.class, "batchDeletedIndexes", Map.class);
          });

  private AckSets() {}

  public static boolean isSupported() {
    return SETS != null;
  }

  /** False if the broker ignores the acknowledgement of a member. */
  public static boolean areKept(Subscription subscription) {
    return Cursors.of(subscription) instanceof ManagedCursorImpl && sets(subscription) != null;
  }

  /** Applies the broker's limit for a subscription to the types that it does not limit itself. */
  public static boolean areTooMany(Subscription subscription) {
    int most = ((PersistentTopic) subscription.getTopic()).getMaxUnackedMessagesOnSubscription();
    return !Subscription.isIndividualAckMode(subscription.getType())
        && most > 0
        && sets(subscription).size() >= most;
  }

  /** Acknowledges every other member. The dispatcher reads the outcome after the filter. */
  public static void keepOnly(Subscription subscription, Place place, BitSet members) {
    Position position = Positions.withAckSet(place, members.toLongArray());
    subscription.acknowledgeMessage(List.of(position), AckType.Individual, Map.of());
  }

  /** Acknowledges a partly acknowledged batch, once none of these members is left in it. */
  public static void finishIfNoneIsPending(Subscription subscription, Place place, BitSet members) {
    long[] pending = Cursors.pendingMembersAt(subscription, place);
    if (pending != null
        && !members.intersects(BitSet.valueOf(pending))
        && !Cursors.hasAcknowledged(subscription, place)) {
      keepOnly(subscription, place, members);
    }
  }

  /** Makes every member pending again, unless the set has changed. */
  public static void forget(Subscription subscription, Place place, BitSet pending) {
    // Pulsar 3.0's sets are of its own class, so they are compared as words.
    Object set = sets(subscription).get(place.position());
    long[] words = Cursors.pendingMembersAt(subscription, place);
    if (set != null && words != null && pending.equals(BitSet.valueOf(words))) {
      sets(subscription).remove(place.position(), set);
    }
  }

  private static Map<?, ?> sets(Subscription subscription) {
    return (Map<?, ?>) Probe.read(SETS, Cursors.of(subscription));
  }
}
