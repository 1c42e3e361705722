package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.AckSets;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.AbstractList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.apache.bookkeeper.mledger.impl.ManagedCursorImpl;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.apache.pulsar.broker.service.AbstractSubscription;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.common.api.proto.CommandSubscribe;

/** A view of the broker's subscription. It keeps nothing, so each call makes its own. */
public record PulsarSubscription(org.apache.pulsar.broker.service.Subscription inner)
    implements Subscription {
  static final class Internals {
    static final Member DISPATCHER =
        Member.field(
            PersistentSubscription.class,
            "dispatcher",
            org.apache.pulsar.broker.service.Dispatcher.class);
  }

  static final class Sends {
    static final Member TO_REMOVED =
        Member.field(AbstractSubscription.class, "msgOutFromRemovedConsumer", LongAdder.class);
  }

  /** It keeps the broker's own objects side by side, since each entry compares them all. */
  private static final class Consumers extends AbstractList<Consumer> {
    private final Object[] inner;

    Consumers(Object[] inner) {
      this.inner = inner;
    }

    @Override
    public Consumer get(int index) {
      return new PulsarConsumer((org.apache.pulsar.broker.service.Consumer) inner[index]);
    }

    @Override
    public int size() {
      return inner.length;
    }
  }

  static SubType ours(CommandSubscribe.SubType type) {
    return switch (Objects.requireNonNullElse(type, CommandSubscribe.SubType.Exclusive)) {
      case Shared -> SubType.SHARED;
      case Key_Shared -> SubType.KEY_SHARED;
      case Failover -> SubType.FAILOVER;
      default -> SubType.EXCLUSIVE;
    };
  }

  ServiceConfiguration conf() {
    return inner.getTopic().getBrokerService().getPulsar().getConfiguration();
  }

  @Override
  public String name() {
    return inner.getName();
  }

  @Override
  public PulsarTopic topic() {
    return new PulsarTopic(inner.getTopic());
  }

  @Override
  public SubType type() {
    return ours(inner.getType());
  }

  @Override
  public Map<String, String> properties() {
    return Objects.requireNonNullElse(inner.getSubscriptionProperties(), Map.of());
  }

  @Override
  public List<Consumer> consumers() {
    return new Consumers(inner.getConsumers().toArray());
  }

  @Override
  public boolean hasConsumers(List<Consumer> consumers) {
    if (!(consumers instanceof Consumers known)) {
      return consumers.isEmpty() ? inner.getConsumers().isEmpty() : consumers.equals(consumers());
    }
    int count = 0;
    for (Object connected : inner.getConsumers()) {
      if (count == known.inner.length || connected != known.inner[count++]) {
        return false;
      }
    }
    return count == known.inner.length;
  }

  /** One with a consumer exists, although its topic may not have finished loading. */
  @Override
  public boolean exists() {
    var topic = inner.getTopic();
    return !inner.getConsumers().isEmpty()
        || (topic.getSubscription(name()) == inner
            && topic.getBrokerService().getTopicReference(topic.getName()).orElse(null) == topic);
  }

  @Override
  public <T> T whileIdle(Supplier<T> action) {
    synchronized (inner) {
      return inner.getConsumers().isEmpty() ? action.get() : null;
    }
  }

  /** The broker's own sum calls getDispatcher(). */
  @Override
  public long messagesSent() {
    long connected = inner.getConsumers().stream().mapToLong(each -> each.getMsgOutCounter()).sum();
    return connected + Sends.TO_REMOVED.<LongAdder>get(inner).sum();
  }

  @Override
  public PulsarCursor cursor() {
    return new PulsarCursor(
        this, inner instanceof PersistentSubscription persistent ? persistent.getCursor() : null);
  }

  @Override
  public PulsarDispatcher dispatcher() {
    return new PulsarDispatcher(
        this,
        Probes.DISPATCHER && inner instanceof PersistentSubscription
            ? Internals.DISPATCHER.get(inner)
            : null);
  }

  @Override
  public AckSets ackSets() {
    return cursor().inner() instanceof ManagedCursorImpl ? new PulsarAckSets(this) : null;
  }
}
