package io.github.pulsarfilter.hook;

import java.util.ArrayDeque;
import java.util.Queue;

/** Bounds all of the hook's caches together, in bytes. The oldest item goes first. */
final class CacheBudget {
  /** A map's node, a key, a future and the bookkeeping here. */
  private static final long ITEM_BYTES = 256;

  private record Item(long bytes, Runnable evict) {}

  private final long limit;
  private final Queue<Item> items = new ArrayDeque<>();
  private long used;

  CacheBudget(long limit) {
    this.limit = limit;
  }

  synchronized long used() {
    return used;
  }

  boolean isEnabled() {
    return limit > 0;
  }

  /** Counts an item that has been put in a cache. Eviction must not block. */
  synchronized void add(long contentBytes, Runnable evict) {
    Item item = new Item(ITEM_BYTES + contentBytes, evict);
    items.add(item);
    used += item.bytes;
    while (used > limit) {
      Item oldest = items.remove();
      used -= oldest.bytes;
      oldest.evict.run();
    }
  }
}
