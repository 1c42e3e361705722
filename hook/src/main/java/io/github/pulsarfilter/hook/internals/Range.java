package io.github.pulsarfilter.hook.internals;

import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;

/** Consecutive entries of one ledger, which stay in memory until it is closed. */
public final class Range implements AutoCloseable {
  public final Place first;
  public final List<ByteBuf> entries = new ArrayList<>();

  /** The entries came from the broker's cache, and not from a bookie. */
  public final boolean cached;

  private long bytes;

  Range(Place first, boolean cached) {
    this.first = first;
    this.cached = cached;
  }

  /** The place after the last entry. */
  Place end() {
    return first.plus(entries.size());
  }

  /** Takes the next entry over, or releases it if there is no room. The first always has room. */
  boolean add(ByteBuf entry, long maxBytes) {
    if (bytes + entry.readableBytes() > maxBytes && !entries.isEmpty()) {
      entry.release();
      return false;
    }
    bytes += entry.readableBytes();
    return entries.add(entry);
  }

  @Override
  public void close() {
    entries.forEach(ByteBuf::release);
    entries.clear();
  }
}
