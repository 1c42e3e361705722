package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.proto.Offer;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * How many entries ahead of a subscription its thin copies may be made, if they are to be in the
 * cache when it gets there. While it moves on by one entry, so do the topic's other subscriptions,
 * and other topics add to the cache too.
 */
final class ThinHorizon {
  /** With none, a copy that is lost and made again for all pushes out the next, and so on. */
  private static final double MARGIN = 2;

  /** A topic that has been quiet, or is crowded, still counts on one such part of the cache. */
  private static final long LEAST_PART = 64;

  private static final double FADING = 0.95;
  private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(3);

  private final long cacheBytes;
  private volatile double entries = Double.POSITIVE_INFINITY;

  // Over recent windows: the bytes added to the cache, and their entries times their parties.
  private double bytes;
  private double servings;
  private long addedBefore = -1;

  // The parties that have been served in this period, and how many were in the last.
  private final Set<Offer> parties = new HashSet<>();
  private int earlierParties;
  private long periodStart;

  ThinHorizon(long cacheBytes) {
    this.cacheBytes = cacheBytes;
  }

  double entries() {
    return entries;
  }

  /**
   * Learns from a window that has copies.
   *
   * @param addedByAll the bytes that have ever been put in the cache
   */
  synchronized void answered(Window window, long addedByAll, long nanoTime) {
    long added = addedBefore < 0 ? 0 : addedByAll - addedBefore;
    addedBefore = addedByAll;
    bytes = bytes * FADING + Math.max(window.bytes, Math.min(added, LEAST_PART * window.bytes));
    servings = servings * FADING + (double) window.count * window.thinFor.size();
    if (parties.isEmpty() || nanoTime - periodStart > PERIOD_NANOS) {
      earlierParties = nanoTime - periodStart > 2 * PERIOD_NANOS ? 0 : parties.size();
      parties.clear();
      periodStart = nanoTime;
    }
    parties.addAll(window.thinFor);
    entries = cacheBytes / (MARGIN * bytes / servings * Math.max(earlierParties, parties.size()));
  }
}
