package io.github.pulsarfilter.hook;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;

/**
 * Bounds all of the hook's caches together, in bytes. What goes first is the oldest item of a
 * tenant that holds more than an equal share.
 */
final class CacheBudget {
  /** A map's node, a key, a future and the bookkeeping here. */
  private static final long ITEM_BYTES = 256;

  private record Item(long bytes, Runnable evict) {}

  private final long limit;
  private final Set<Share> holders = new HashSet<>();
  private Share largest = new Share();
  private long used;
  private volatile long added;

  CacheBudget(long limit) {
    this.limit = limit;
  }

  synchronized long used() {
    return used;
  }

  Share newShare() {
    return new Share();
  }

  private synchronized void add(Share share, Item item) {
    if (share.items.isEmpty()) {
      holders.add(share);
    }
    share.items.add(item);
    share.bytes += item.bytes;
    used += item.bytes;
    added += item.bytes;
    while (used > limit) {
      if (largest.bytes <= limit / holders.size()) {
        largest = Collections.max(holders, Comparator.comparingLong(holder -> holder.bytes));
      }
      Item oldest = largest.items.remove();
      largest.bytes -= oldest.bytes;
      used -= oldest.bytes;
      if (largest.items.isEmpty()) {
        holders.remove(largest);
      }
      oldest.evict.run();
    }
  }

  private synchronized void clear(Share share) {
    holders.remove(share);
    used -= share.bytes;
    share.bytes = 0;
    share.items.forEach(item -> item.evict.run());
    share.items.clear();
  }

  /** One tenant's items. */
  final class Share {
    private final Queue<Item> items = new ArrayDeque<>();
    private long bytes;

    boolean isEnabled() {
      return limit > 0;
    }

    /** That of all tenants together. */
    long limit() {
      return limit;
    }

    /** The bytes that all tenants have ever added. */
    long addedByAll() {
      return added;
    }

    /** Call when the tenant goes, or it would keep an equal share for good. */
    void clear() {
      CacheBudget.this.clear(this);
    }

    /** Counts an item that has been put in a cache. Eviction must not block. */
    void add(long contentBytes, Runnable evict) {
      CacheBudget.this.add(this, new Item(ITEM_BYTES + contentBytes, evict));
    }
  }
}
