package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * Entries that stay in memory until it is closed: consecutive ones of one ledger, or chosen ones.
 */
public final class Range implements AutoCloseable {
  /** To read an entry by itself costs about as much as to read this many small ones in a range. */
  public static final int SINGLE_READ_COST = 10;

  public final Position first;

  /** In order, or null if they are consecutive. It may name more than have been read. */
  public final List<Position> chosen;

  public final List<ByteBuf> entries = new ArrayList<>();

  /** The entries came from the broker's cache, and not from a bookie. */
  public final boolean cached;

  /** Runs once, when the entries have been let go. */
  public Runnable onClose = () -> {};

  private long bytes;

  public Range(Position first, boolean cached) {
    this.first = first;
    this.cached = cached;
    this.chosen = null;
  }

  public Range(List<Position> chosen) {
    this.first = chosen.get(0);
    this.cached = false;
    this.chosen = chosen;
  }

  /** Works on what is read, and then closes it. Gives null if there is no read. */
  public static <T> CompletableFuture<T> use(
      CompletableFuture<Range> read, Executor thread, Function<Range, CompletableFuture<T>> work) {
    return read == null
        ? CompletableFuture.completedFuture(null)
        : read.thenComposeAsync(
            range ->
                CompletableFuture.completedFuture(range)
                    .thenCompose(work)
                    .whenComplete((result, failure) -> range.close()),
            thread);
  }

  public Position positionAt(int index) {
    return chosen != null ? chosen.get(index) : first.plus(index);
  }

  /** The position after the last of consecutive entries. */
  public Position end() {
    return first.plus(entries.size());
  }

  /** Takes the next entry over, or releases it if there is no room. The first always has room. */
  public boolean add(ByteBuf entry, long maxBytes) {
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
    onClose.run();
  }
}
