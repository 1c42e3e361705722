import io.netty.buffer.ByteBuf;
import io.netty.buffer.DuplicatedByteBuf;
import java.lang.reflect.Field;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.impl.ManagedCursorImpl;
import org.apache.pulsar.broker.service.EntryAndMetadata;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.FilterContext;
import org.apache.pulsar.common.api.proto.KeyValue;

/**
 * Runs before the plugin, and does to an entry's first offer what its property "meddle" says: what
 * a backlog analysis does to the context, or a pause to a dispatcher, only by luck; or a fault. The
 * property "rewind" has all that is unacknowledged offered again, at each offer.
 */
public final class MeddlingFilter implements EntryFilter {
  private static final Set<String> OFFERED = ConcurrentHashMap.newKeySet();

  @Override
  public FilterResult filterEntry(Entry entry, FilterContext context) {
    Subscription subscription = context.getSubscription();
    for (KeyValue property : context.getMsgMetadata().getPropertiesList()) {
      if (property.getKey().equals("rewind")) {
        ((PersistentSubscription) subscription).getCursor().rewind();
      } else if (property.getKey().equals("meddle")
          && OFFERED.add(subscription + " " + entry.getPosition())) {
        switch (property.getValue()) {
          case "consumer" -> context.setConsumer(null);
          case "context" -> refillSlowly(context, subscription);
          case "look-ahead" -> {
            spendTheNextWakeOnLookingAhead(subscription);
            return FilterResult.RESCHEDULE;
          }
          default -> failAtTheNextRead(entry);
        }
      }
    }
    return FilterResult.ACCEPT;
  }

  private static void refillSlowly(FilterContext context, Subscription subscription) {
    context.setSubscription(null);
    context.setConsumer(null);
    new Thread(() -> context.setSubscription(subscription)).start();
  }

  private static void spendTheNextWakeOnLookingAhead(Subscription subscription) {
    var cursor = (ManagedCursorImpl) ((PersistentSubscription) subscription).getCursor();
    Runnable onceItWaits =
        () -> {
          while (!cursor.hasPendingReadRequest()) {
            Thread.yield();
          }
          synchronized (subscription.getDispatcher()) {
            swap(subscription.getDispatcher(), "skipNextReplayToTriggerLookAhead", true);
          }
        };
    new Thread(onceItWaits).start();
  }

  /** The buffer that throws first puts the real one back. */
  @SuppressWarnings("deprecation")
  private static void failAtTheNextRead(Entry entry) {
    if (entry instanceof EntryAndMetadata) {
      failAtTheNextRead((Entry) swap(entry, "entry", null));
      return;
    }
    ByteBuf real = entry.getDataBuffer();
    ByteBuf failing =
        new DuplicatedByteBuf(real) {
          @Override
          public int getUnsignedShort(int index) {
            swap(entry, "data", real);
            throw new StackOverflowError("planted");
          }
        };
    swap(entry, "data", failing);
  }

  /** Returns a field's value, and replaces it unless the new one is null. */
  private static Object swap(Object owner, String name, Object value) {
    try {
      Field field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      Object old = field.get(owner);
      field.set(owner, value != null ? value : old);
      return old;
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {}
}
