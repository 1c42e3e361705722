package io.github.pulsarfilter.hook.model;

import java.util.concurrent.atomic.AtomicLongArray;

/** What became of a subscription's entries. Counting neither allocates nor looks anything up. */
public final class Counts {
  /** In lower case, verdicts and causes are the values of labels. */
  public enum Count {
    // Entries, each time that one is offered or swept.
    ACCEPT,
    PARTIAL,
    RESCHEDULE,
    REJECT,
    UNDECIDED,
    // Messages.
    SELECTED,
    SELECTOR,
    ABSENT, // missed, and it lacks one of the selector's names
    TTL,
    NO_LOCAL,
    // Of rejected entries.
    BYTES,
    // By which thin copies were smaller than their batches.
    THINNED_BYTES
  }

  private final AtomicLongArray counts = new AtomicLongArray(Count.values().length);
  private volatile boolean used;

  /** Gets all that is added here too, unless it is null. */
  public volatile Counts total;

  public void add(Count count, long amount) {
    if (amount != 0) {
      counts.addAndGet(count.ordinal(), amount);
      if (!used) {
        used = true;
      }
      Counts also = total;
      if (also != null) {
        also.add(count, amount);
      }
    }
  }

  public long get(Count count) {
    return counts.get(count.ordinal());
  }

  public boolean isUsed() {
    return used;
  }

  /** Counts an entry that is sent with no need to judge it. */
  public void accepted(int messages) {
    add(Count.ACCEPT, 1);
    add(Count.SELECTED, Math.max(0, messages)); // a producer wrote the number
  }

  public void rejected(int bytes) {
    add(Count.REJECT, 1);
    add(Count.BYTES, bytes);
  }
}
