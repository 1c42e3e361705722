package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.AckSets;
import io.github.pulsarfilter.hook.model.Position;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.bookkeeper.mledger.impl.ManagedCursorImpl;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.common.api.proto.CommandAck.AckType;

/** A view of a persistent subscription's partly acknowledged batches. */
record PulsarAckSets(PulsarSubscription subscription) implements AckSets {
  private static final Member SETS =
      Member.field(ManagedCursorImpl.class, "batchDeletedIndexes", Map.class);

  static {
    Member.method(PersistentTopic.class, "getMaxUnackedMessagesOnSubscription");
  }

  /**
   * A cursor that has this method asks only whether it has the map. Earlier ones ask the topic's
   * settings, which its other cursors share.
   */
  static final class Enabling {
    static final Member COUNTS_BY_THEM =
        Member.field(
            org.apache.pulsar.broker.service.Consumer.class,
            "isAcknowledgmentAtBatchIndexLevelEnabled",
            boolean.class);

    static {
      Member.method(ManagedCursorImpl.class, "ackBatchPosition", Positions.TYPE);
    }
  }

  private Map<?, ?> sets() {
    return SETS.get(subscription.cursor().inner());
  }

  List<Position> positions() {
    Map<?, ?> sets = sets();
    return sets == null
        ? List.of()
        : sets.keySet().stream()
            .map(each -> PulsarCursor.ours((org.apache.bookkeeper.mledger.Position) each))
            .toList();
  }

  @Override
  public void enable() {
    if (Probes.ENABLING_ACK_SETS) {
      if (sets() == null) {
        SETS.set(subscription.cursor().inner(), new ConcurrentSkipListMap<>());
      }
      subscription.inner().getConsumers().forEach(each -> Enabling.COUNTS_BY_THEM.set(each, true));
    }
  }

  @Override
  public boolean areTooMany() {
    int most =
        ((PersistentTopic) subscription.inner().getTopic()).getMaxUnackedMessagesOnSubscription();
    Map<?, ?> sets = sets();
    return !subscription.type().acksIndividually()
        && most > 0
        && sets != null
        && sets.size() >= most;
  }

  @Override
  public void keepOnly(Position position, BitSet members) {
    subscription
        .inner()
        .acknowledgeMessage(
            List.of(Positions.of(position, members.toLongArray())), AckType.Individual, Map.of());
  }
}
