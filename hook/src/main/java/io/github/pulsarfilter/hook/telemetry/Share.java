package io.github.pulsarfilter.hook.telemetry;

import java.util.concurrent.TimeUnit;

/** The messages that a selector has kept and missed in its last minute or two with any. */
final class Share {
  private static final long PERIOD_NANOS = TimeUnit.MINUTES.toNanos(1);

  private long startedAt;
  private long selected;
  private long missed;
  private long selectedBefore;
  private long missedBefore;

  void add(long moreSelected, long moreMissed, long nowNanos) {
    if (moreSelected + moreMissed > 0 && (isEmpty() || nowNanos - startedAt > PERIOD_NANOS)) {
      selectedBefore = selected;
      missedBefore = missed;
      selected = missed = 0;
      startedAt = nowNanos;
    }
    selected += moreSelected;
    missed += moreMissed;
  }

  boolean isEmpty() {
    return selected + missed == 0;
  }

  long selected() {
    return selectedBefore + selected;
  }

  long missed() {
    return missedBefore + missed;
  }
}
