package io.github.pulsarfilter.hook.matches;

import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Cursor.Hole;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Consecutive entries of one ledger. */
public record Extent(Position first, long entries) {
  /** Lists the entries that a cursor has not acknowledged, in a step for each hole and ledger. */
  public static List<Extent> unacknowledged(Cursor cursor, Ledgers ledgers, Position last) {
    List<Extent> extents = new ArrayList<>();
    // The holes come first, since one that closes meanwhile moves the mark-delete position.
    Iterator<Hole> holes = cursor.listHoles().iterator();
    Position at = ledgers.firstFrom(cursor.markDeletePosition().plus(1), last);
    for (Hole hole = null; at != null; at = ledgers.firstFrom(at, last)) {
      while ((hole == null || hole.last().isBefore(at)) && holes.hasNext()) {
        hole = holes.next();
      }
      boolean isAhead = hole != null && !hole.last().isBefore(at);
      if (isAhead && hole.after().isBefore(at)) {
        at = hole.last().plus(1);
      } else {
        long entries = ledgers.countFrom(at, last);
        entries = isAhead ? Math.min(entries, at.distanceTo(hole.after()) + 1) : entries;
        extents.add(new Extent(at, entries));
        at = at.plus(entries);
      }
    }
    return extents;
  }
}
