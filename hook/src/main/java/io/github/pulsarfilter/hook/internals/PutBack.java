package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.bookkeeper.mledger.Position;
import org.apache.bookkeeper.mledger.impl.EntryImpl;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Dispatcher;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherMultipleConsumers;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherSingleActiveConsumer;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/**
 * The verdict that Pulsar lacks: "not now". RESCHEDULE is no substitute, since it raises the
 * redelivery count and lets later entries overtake. So the entry is put back where the dispatcher
 * will find it, and its position is blanked, which makes the verdict returned apply to nothing.
 */
public final class PutBack {
  private record Handles(
      Field ledgerId, Field entryId, Field position, Method addToReplay, Method stickyKeyHash) {}

  private static final Handles HANDLES = Probe.orNull("holding", PutBack::probe);

  private PutBack() {}

  private static Handles probe() throws ReflectiveOperationException {
    Class<?> shared = PersistentDispatcherMultipleConsumers.class;
    Cursors.require();
    Wrappers.require();
    ManagedCursor.class.getMethod("seek", Position.class, boolean.class);
    return new Handles(
        Probe.field(EntryImpl.class, "ledgerId", long.class),
        Probe.field(EntryImpl.class, "entryId", long.class),
        Probe.field(EntryImpl.class, "position", Position.class),
        Probe.open(
            shared.getDeclaredMethod("addMessageToReplay", long.class, long.class, long.class)),
        Probe.open(shared.getDeclaredMethod("getStickyKeyHash", Entry.class)));
  }

  public static boolean isSupported() {
    return HANDLES != null && Permits.isSupported();
  }

  /** Returns what the filter must return, or null if nothing was done because it cannot be. */
  public static FilterResult entry(
      Subscription subscription, Consumer consumer, Entry entry, int messages) {
    Dispatcher dispatcher = Dispatchers.of(subscription);
    boolean shared = dispatcher instanceof PersistentDispatcherMultipleConsumers;
    if (HANDLES == null
        || !Permits.isSupported()
        || !(shared || dispatcher instanceof PersistentDispatcherSingleActiveConsumer)) {
      return null;
    }
    Position position = entry.getPosition();
    Place place = Place.of(position);
    if (!blank(entry)) {
      return null;
    }
    boolean done = false;
    try {
      if (shared) {
        long hash = ((Number) HANDLES.stickyKeyHash.invoke(dispatcher, entry)).longValue();
        HANDLES.addToReplay.invoke(dispatcher, place.ledger(), place.entry(), hash);
      } else {
        ManagedCursor cursor = Cursors.of(subscription);
        if (place.isBefore(Place.of(cursor.getReadPosition()))) {
          cursor.seek(position, consumer.readCompacted());
        }
      }
      done = true;
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    } finally {
      if (!done) {
        move(Wrappers.unwrap(entry), place);
      }
    }
    Dispatchers.count(dispatcher, !shared, -messages);
    // Off Shared, RESCHEDULE would rewind the cursor whatever position it names.
    return shared ? FilterResult.RESCHEDULE : FilterResult.REJECT;
  }

  /** Makes the filter's verdict on this entry apply to nothing, and returns whether that took. */
  public static boolean blank(Entry entry) {
    if (HANDLES == null || !(Wrappers.unwrap(entry) instanceof EntryImpl inner)) {
      return false;
    }
    Place place = new Place(entry.getLedgerId(), entry.getEntryId());
    move(inner, Place.START);
    if (Place.of(entry.getPosition()).equals(Place.START)) {
      return true;
    }
    move(inner, place);
    return false;
  }

  /**
   * Returns the verdict to give the broker. A blanked entry is not rejected on Shared or
   * Key_Shared, since Pulsar 3 would throw at its position and lose the rest of the read.
   */
  public static FilterResult forBroker(
      Subscription subscription, Entry entry, FilterResult verdict) {
    if (verdict != FilterResult.REJECT
        || !isBlanked(entry)
        || !Subscription.isIndividualAckMode(subscription.getType())) {
      return verdict;
    }
    Dispatcher dispatcher = Dispatchers.of(subscription);
    Dispatchers.count(dispatcher, true, 1); // only chunks are both blanked and rejected there
    Dispatchers.count(dispatcher, false, -1);
    return FilterResult.RESCHEDULE;
  }

  public static boolean isBlanked(Entry entry) {
    return entry.getLedgerId() < 0 && entry.getEntryId() < 0;
  }

  /**
   * Whether the entry is part of a Shared dispatcher's read that holds chunks, which shows in a
   * second wrapper. Taking permits in the middle of one parts a last chunk from its first for good.
   */
  public static boolean isAmongChunks(Entry entry) {
    return Wrappers.mayBeTwo(entry);
  }

  private static void move(Entry entry, Place place) {
    Probe.write(HANDLES.ledgerId, entry, place.ledger());
    Probe.write(HANDLES.entryId, entry, place.entry());
    Probe.write(HANDLES.position, entry, null);
  }
}
