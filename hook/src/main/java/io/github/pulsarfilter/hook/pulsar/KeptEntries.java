package io.github.pulsarfilter.hook.pulsar;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Copies of the newest entries that a later read will want alone. A bookie that must go to its disk
 * for one also reads the 100 or 1,000 that follow. No two topics share a ledger, so a position is a
 * key.
 */
final class KeptEntries {
  private static final long MAX_BYTES = 16 << 20;
  private static final int MAX_ENTRY_BYTES = 1 << 20;
  private static final int ITEM_BYTES = 128;

  private static final AtomicLong BYTES = new AtomicLong();
  private static final Cache<Position, byte[]> COPIES =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumWeight(MAX_BYTES)
          .<Position, byte[]>weigher((position, copy) -> ITEM_BYTES + copy.length)
          .removalListener(gone -> BYTES.addAndGet(-ITEM_BYTES - gone.getValue().length))
          .build();

  static {
    Metrics.memory("matches", BYTES::get);
  }

  private KeptEntries() {}

  static void put(Position position, ByteBuf entry) {
    if (entry.readableBytes() <= MAX_ENTRY_BYTES) {
      byte[] copy = new byte[entry.readableBytes()];
      entry.getBytes(entry.readerIndex(), copy);
      BYTES.addAndGet(ITEM_BYTES + copy.length);
      COPIES.put(position, copy);
    }
  }

  /**
   * Returns null if it has none. The copy is then let go, since the broker's own cache takes over.
   */
  static ByteBuf take(Position position) {
    byte[] copy = COPIES.asMap().remove(position);
    return copy != null ? Unpooled.wrappedBuffer(copy) : null;
  }
}
