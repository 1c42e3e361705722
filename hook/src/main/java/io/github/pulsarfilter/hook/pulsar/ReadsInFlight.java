package io.github.pulsarfilter.hook.pulsar;

import java.util.Optional;
import java.util.function.Consumer;
import org.apache.bookkeeper.mledger.impl.ManagedLedgerImpl;
import org.apache.bookkeeper.mledger.impl.cache.InflightReadsLimiter;
import org.apache.bookkeeper.mledger.impl.cache.RangeEntryCacheManagerImpl;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.apache.pulsar.common.protocol.Commands;

/** The broker's bound on bytes that have been read and are still in memory. */
final class ReadsInFlight {
  /** Room for one read. Run {@code release} once, when its entries have been let go. */
  record Reservation(long bytes, Runnable release) {}

  private static final Class<?> LIMITER = InflightReadsLimiter.class;
  private static final Class<?> HANDLE = Member.type(LIMITER.getName() + "$Handle");
  private static final Member LIMIT = Member.field(LIMITER, "maxReadsInFlightSize", long.class);
  private static final Member RELEASE = Member.method(LIMITER, "release", HANDLE);
  private static final Member ACQUIRE =
      Member.either(
          () -> Member.method(LIMITER, "acquire", long.class, Consumer.class),
          () -> Member.method(LIMITER, "acquire", long.class, HANDLE));

  private ReadsInFlight() {}

  /**
   * Reserves up to so many bytes, or returns null if there is no room for an entry. It never waits,
   * and leaves room for the broker's own reads.
   */
  static Reservation reserve(
      ServiceConfiguration broker, ManagedLedgerImpl ledgers, long maxBytes) {
    InflightReadsLimiter limiter =
        ((RangeEntryCacheManagerImpl) ledgers.getFactory().getEntryCacheManager())
            .getInflightReadsLimiter();
    if (limiter.isDisabled()) {
      return new Reservation(maxBytes, () -> {});
    }
    long usualEntry = ledgers.getTotalSize() / Math.max(1, ledgers.getNumberOfEntries());
    synchronized (limiter) { // so that the room is still there, and acquiring does not queue
      long room = limiter.getRemainingBytes() - leftFree(broker, LIMIT.<Long>get(limiter));
      if (room <= usualEntry) {
        return null;
      }
      long bytes = Math.min(room, Math.max(maxBytes, usualEntry));
      Object acquired = ACQUIRE.call(limiter, bytes, null);
      Object handle = acquired instanceof Optional<?> present ? present.orElseThrow() : acquired;
      return new Reservation(bytes, () -> RELEASE.call(limiter, handle));
    }
  }

  /**
   * A window keeps its room for as long as the daemon hangs, and a read on any topic that does not
   * fit beside it would wait that long. Under a limit that is too small for one read, nothing
   * helps.
   */
  static long leftFree(ServiceConfiguration broker, long limit) {
    long largestRead =
        Math.max(broker.getDispatcherMaxReadSizeBytes(), broker.getMaxMessageSize())
            + (long) Commands.MESSAGE_SIZE_FRAME_PADDING;
    return largestRead < limit ? Math.max(limit / 2, largestRead) : limit / 2;
  }
}
