package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;

/** A topic's stored entries, in its ledgers and in the broker's cache. */
public interface Ledgers {
  /** Returns the last entry that may be dispatched. */
  Position last();

  /** Returns the first entry from this position on, or null if there is none up to the last. */
  Position firstFrom(Position position, Position last);

  /** Returns the last stored entry up to a position that has been written, or null. */
  Position lastUpTo(Position position);

  /**
   * Counts the entries from one that {@link #firstFrom} gave to its ledger's end, or to the last.
   */
  long countFrom(Position first, Position last);

  List<Subscription> subscriptions();

  /**
   * Reads at least one entry, from a position that {@link #firstFrom} gave. Close the result.
   * Returns null if the broker's limit on reads in flight leaves no room now.
   */
  CompletableFuture<Range> read(Position first, int maxEntries, long maxBytes);

  /** The same for chosen entries, from the first on and as many as there is room for. */
  CompletableFuture<Range> readEach(List<Position> positions);

  /**
   * Puts the entries at some indexes in the broker's cache, where by default they last a second.
   */
  void cache(Range range, IntPredicate indexes);

  /**
   * Says that {@link #readEach} will be asked for the entries at some indexes, perhaps much later.
   */
  void expect(Range range, IntPredicate indexes);

  /** Returns an entry if the broker has it in its cache, or null. It never waits. Release it. */
  ByteBuf cached(Position position);

  default boolean isCached(Position position) {
    ByteBuf entry = cached(position);
    if (entry != null) {
      entry.release();
    }
    return entry != null;
  }

  /** Has the thread that writes the topic run a brief action, once. Returns false if it cannot. */
  boolean afterNextWrite(Runnable action);
}
