package io.github.pulsarfilter.hook.sweep;

import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.matches.MatchRecord;
import io.github.pulsarfilter.hook.matches.Misses;
import io.github.pulsarfilter.hook.matches.Span;
import io.github.pulsarfilter.hook.matches.Span.Kind;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.List;

/** A part of a backlog that a record knows: the entries to read, and the misses between them. */
record Plan(MatchRecord record, Position first, Position end, List<Position> kept, Misses misses) {
  /** The bookie is asked for all of them at once. */
  private static final int MAX_KEPT = 256;

  private static final int MAX_SPANS = 4096;

  private static final int SMALL_ENTRY_BYTES = 1024;

  /** Returns null if the record knows nothing here, or a sweep would cost less. */
  static Plan of(
      MatchRecord record,
      Cursor cursor,
      Ledgers ledgers,
      Position first,
      Position last,
      long room) {
    List<Position> kept = new ArrayList<>();
    Misses misses = new Misses();
    long most = Math.max(1, Math.min(MAX_KEPT, room));
    long bytes = 0;
    long skipped = 0;
    Position end = first;
    Position at = first;
    for (int spans = 0; at != null && spans < MAX_SPANS; spans++) {
      Span span = record.spanAt(at, ledgers.countFrom(at, last));
      if (span.kind() == Kind.MISS) {
        misses.add(span);
        end = span.end();
      } else if (cursor.isAcknowledged(at)) {
        // As are the misses between what a consumer has left behind.
        skipped++;
        end = at.plus(1);
      } else if (span.kind() == Kind.UNKNOWN || kept.size() >= most || bytes >= Window.MAX_BYTES) {
        break;
      } else {
        kept.add(at);
        bytes += span.bytes();
        end = at.plus(1);
      }
      at = ledgers.firstFrom(end, last);
    }
    boolean pays =
        skipped + misses.entries() + misses.bytes() / SMALL_ENTRY_BYTES
            >= (Range.SINGLE_READ_COST - 1) * kept.size();
    return pays && first.isBefore(end) ? new Plan(record, first, end, kept, misses) : null;
  }
}
