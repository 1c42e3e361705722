package io.github.pulsarfilter.hook.matches;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Bounds all of a broker's {@link MatchRecord}s. Past half of the limit, only one that has less
 * than an equal share of that half may grow.
 */
public final class RecordBudget {
  private final long limit;
  private final AtomicLong used = new AtomicLong();
  private final AtomicInteger records = new AtomicInteger();

  public RecordBudget(long limit) {
    this.limit = limit;
  }

  public long used() {
    return used.get();
  }

  void count(int more) {
    records.addAndGet(more);
  }

  void add(long bytes) {
    used.addAndGet(bytes);
  }

  boolean hasRoom(long own) {
    return used() < limit / 2 || (used() < limit && own < limit / 2 / Math.max(1, records.get()));
  }
}
