package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.common.api.proto.MessageIdData;

/** A view of the broker's consumer. */
public record PulsarConsumer(org.apache.pulsar.broker.service.Consumer inner) implements Consumer {
  static final class Internals {
    static final AtomicIntegerFieldUpdater<Object> PERMITS =
        Member.field(
                org.apache.pulsar.broker.service.Consumer.class,
                "MESSAGE_PERMITS_UPDATER",
                AtomicIntegerFieldUpdater.class)
            .get(null);

    static {
      Member.field(org.apache.pulsar.broker.service.Consumer.class, "messagePermits", int.class);
    }
  }

  static org.apache.pulsar.broker.service.Consumer unwrap(Consumer consumer) {
    return ((PulsarConsumer) consumer).inner;
  }

  /** Whether this very consumer is connected, and not one that has taken its place. */
  private boolean isConnected() {
    return inner.getSubscription().getConsumers().stream().anyMatch(each -> each == inner);
  }

  @Override
  public String name() {
    return inner.consumerName();
  }

  @Override
  public Map<String, String> metadata() {
    return inner.getMetadata();
  }

  @Override
  public SubType type() {
    return PulsarSubscription.ours(inner.subType());
  }

  @Override
  public boolean readsCompacted() {
    return inner.readCompacted();
  }

  @Override
  public int priority() {
    return inner.getPriorityLevel();
  }

  @Override
  public int permits() {
    return inner.getAvailablePermits();
  }

  @Override
  public void addPermits(int permits) {
    Runnable add = () -> Internals.PERMITS.getAndAdd(inner, permits);
    Connection connection = Connection.of(inner);
    FlowAccount account = connection != null ? connection.flows.find(inner) : null;
    if (account != null) {
      account.borrow(-permits, add);
    } else {
      add.run();
    }
    // That wakes a dispatcher. A Shared one also keeps its own sum.
    if (permits > 0 || type().acksIndividually()) {
      new PulsarSubscription(inner.getSubscription())
          .dispatcher()
          .inner()
          .consumerFlow(inner, permits);
    }
  }

  @Override
  public int unacknowledged() {
    return inner.getUnackedMessages();
  }

  @Override
  public int messagesPerEntry() {
    return inner.getAvgMessagesPerEntry();
  }

  /** C++ names no start after a seek by time, but has no other consumer that is not durable. */
  @Override
  public boolean mayBeReader() {
    return inner.getStartMessageId() != null
        || (inner.getSubscription() instanceof PersistentSubscription subscription
            && !subscription.getCursor().isDurable()
            && Connection.isCpp(inner.cnx().getClientVersion()));
  }

  @Override
  public boolean intercept() {
    Connection connection = Connection.of(inner);
    if (connection != null) {
      connection.installSender();
    }
    return connection != null;
  }

  @Override
  public boolean has(Position position) {
    return PendingAcks.contains(inner, position);
  }

  @Override
  public void takeBack(List<Position> positions) {
    List<MessageIdData> ids =
        positions.stream()
            .map(each -> new MessageIdData().setLedgerId(each.ledger()).setEntryId(each.entry()))
            .toList();
    // What one that has left had unacknowledged is already off the subscription's count.
    whileConnected(() -> inner.redeliverUnacknowledgedMessages(ids));
  }

  @Override
  public void disconnect() {
    whileConnected(inner::disconnect);
  }

  @Override
  public void recount() {
    if (type().acksIndividually() && UnackedCounts.hasDrifted(inner)) {
      whileConnected(() -> UnackedCounts.zeroIfIdle(inner));
    }
  }

  private void whileConnected(Runnable action) {
    inner
        .cnx()
        .execute(
            () -> {
              if (isConnected()) {
                action.run();
              }
            });
  }

  /** The broker's own takes one that has subscribed again on the same connection for the same. */
  @Override
  public boolean equals(Object other) {
    return other instanceof PulsarConsumer consumer && consumer.inner == inner;
  }

  @Override
  public int hashCode() {
    return System.identityHashCode(inner);
  }
}
