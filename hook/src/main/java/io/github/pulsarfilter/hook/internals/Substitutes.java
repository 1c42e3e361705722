package io.github.pulsarfilter.hook.internals;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.lang.reflect.Field;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.impl.EntryImpl;
import org.apache.pulsar.broker.service.EntryFilterSupport;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.EntryFilterWithClassLoader;

/**
 * Has the broker send other bytes for an entry. Each read gets an entry object of its own, with its
 * own view of bytes that the cache and other readers share. Only that object and that view change.
 */
public final class Substitutes {
  private record Handles(Field data, Field filters, Field loadedFilter) {}

  private static final Handles HANDLES = Probe.orNull("thinning batches", Substitutes::probe);

  private Substitutes() {}

  private static Handles probe() throws ReflectiveOperationException {
    Wrappers.require();
    EntryImpl.class.getMethod("onDeallocate", Runnable.class);
    EntryImpl.class.getMethod("refCnt");
    return new Handles(
        Probe.field(EntryImpl.class, "data", ByteBuf.class),
        Probe.field(EntryFilterSupport.class, "entryFilters", List.class),
        Probe.field(EntryFilterWithClassLoader.class, "entryFilter", EntryFilter.class));
  }

  public static boolean isSupported() {
    return HANDLES != null;
  }

  /** Whether no filter runs after the first of this class, which another loader may have made. */
  public static boolean isLastFilter(Subscription subscription, Class<?> type) {
    if (!(Dispatchers.of(subscription) instanceof EntryFilterSupport dispatcher)) {
      return false;
    }
    List<?> filters = (List<?>) Probe.read(HANDLES.filters, dispatcher);
    for (int i = 0; i < filters.size(); i++) {
      if (filters.get(i) instanceof EntryFilterWithClassLoader loaded
          && Probe.read(HANDLES.loadedFilter, loaded).getClass().getName().equals(type.getName())) {
        return i == filters.size() - 1;
      }
    }
    return false;
  }

  /**
   * Puts fewer bytes in the place of an entry's, unless somebody else holds the entry. It must be
   * the filter's last step before ACCEPT.
   *
   * @param bytes are only read, so many entries may share them
   * @param confirmed is asked once, on the connection's thread, as the entry is written. Unless it
   *     says yes, the stored bytes are sent after all.
   */
  public static void put(Entry entry, byte[] bytes, BooleanSupplier confirmed) {
    if (!(Wrappers.unwrap(entry) instanceof EntryImpl own)
        || own.refCnt() != 1
        || bytes.length >= own.getLength()) {
      return;
    }
    ByteBuf stored = own.getDataBuffer();
    Probe.write(HANDLES.data, own, new Substitute(bytes, stored, confirmed));
    own.onDeallocate(stored::release);
    // The dispatcher took this view before the filter, and measures it for statistics and limits.
    stored.skipBytes(stored.readableBytes() - bytes.length);
  }

  /**
   * Holds the stored bytes until the broker's sender first looks at it, which is the last moment to
   * choose. Pulsar 3 and 4 start by retaining the buffer, and 5 by measuring it.
   */
  private static final class Substitute extends CompositeByteBuf {
    private final byte[] bytes;
    private BooleanSupplier confirmed; // null once asked

    Substitute(byte[] bytes, ByteBuf stored, BooleanSupplier confirmed) {
      super(UnpooledByteBufAllocator.DEFAULT, false, 2);
      // With no arguments, a pooled buffer's duplicate would slice its whole capacity.
      addComponent(true, stored.retainedSlice(stored.readerIndex(), stored.readableBytes()));
      this.bytes = bytes;
      this.confirmed = confirmed;
    }

    private void choose() {
      BooleanSupplier unasked = confirmed;
      confirmed = null;
      if (unasked != null && super.readerIndex() == 0 && unasked.getAsBoolean()) {
        clear().removeComponent(0).addComponent(true, Unpooled.wrappedBuffer(bytes));
      }
    }

    @Override
    public CompositeByteBuf retain() {
      choose();
      return super.retain();
    }

    @Override
    public int readerIndex() {
      choose();
      return super.readerIndex();
    }

    @Override
    public int writerIndex() {
      choose();
      return super.writerIndex();
    }

    @Override
    public int readableBytes() {
      choose();
      return super.readableBytes();
    }
  }
}
