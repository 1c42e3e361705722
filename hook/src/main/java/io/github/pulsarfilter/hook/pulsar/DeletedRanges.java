package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Cursor.Hole;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.model.Position;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import org.apache.bookkeeper.mledger.ManagedCursor;
import org.apache.bookkeeper.mledger.impl.ManagedCursorImpl;

/** A cursor's set of acknowledged ranges. Pulsar itself adds to it only an entry at a time. */
final class DeletedRanges {
  private static final Member SET =
      Member.field(ManagedCursorImpl.class, "individualDeletedMessages", Object.class);
  private static final Member LOCK =
      Member.field(ManagedCursorImpl.class, "lock", ReadWriteLock.class);
  private static final AtomicLongFieldUpdater<Object> CONSUMED =
      Member.field(
              ManagedCursorImpl.class, "MSG_CONSUMED_COUNTER_UPDATER", AtomicLongFieldUpdater.class)
          .get(null);
  private static final Member ADD =
      Member.method(SET.type(), "addOpenClosed", long.class, long.class, long.class, long.class);
  private static final Member LIST = Member.method(SET.type(), "asRanges");

  // The broker's Guava is not ours.
  private static final Class<?> RANGE = Member.method(SET.type(), "lastRange").type();
  private static final Member AFTER = Member.method(RANGE, "lowerEndpoint");
  private static final Member LAST = Member.method(RANGE, "upperEndpoint");

  private DeletedRanges() {}

  static List<Hole> list(ManagedCursor cursor) {
    Lock lock = LOCK.<ReadWriteLock>get(cursor).readLock();
    lock.lock();
    try {
      return LIST.<Collection<?>>call(SET.get(cursor)).stream()
          .map(
              each ->
                  new Hole(PulsarCursor.ours(AFTER.call(each)), PulsarCursor.ours(LAST.call(each))))
          .toList();
    } finally {
      lock.unlock();
    }
  }

  /**
   * Acknowledges all but the two ends of each long run that lies past every acknowledged entry, and
   * returns those runs. To acknowledge the ends as usual then moves and stores the cursor.
   */
  static Set<Rejection> addInteriors(ManagedCursor cursor, List<Rejection> runs) {
    Set<Rejection> added = new HashSet<>();
    Lock lock = LOCK.<ReadWriteLock>get(cursor).writeLock();
    lock.lock();
    try {
      List<Hole> holes = list(cursor);
      Position passed = PulsarCursor.ours(cursor.getMarkDeletedPosition());
      passed = holes.isEmpty() ? passed : passed.max(holes.get(holes.size() - 1).last());
      for (Rejection run : runs) {
        Position first = run.first();
        if (run.entries() > 2 && passed.isBefore(first)) {
          long last = first.entry() + run.entries() - 2;
          ADD.call(SET.get(cursor), first.ledger(), first.entry(), first.ledger(), last);
          CONSUMED.addAndGet(cursor, run.entries() - 2);
          added.add(run);
        }
      }
    } finally {
      lock.unlock();
    }
    return added;
  }
}
