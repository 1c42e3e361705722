package io.github.pulsarfilter.hook.internals;

import org.apache.bookkeeper.mledger.Position;

/** An entry's position. Pulsar's own type for that differs between releases. */
public record Place(long ledger, long entry) implements Comparable<Place> {
  /** Precedes every entry. */
  public static final Place START = new Place(-1, -1);

  static Place of(Position position) {
    return new Place(position.getLedgerId(), position.getEntryId());
  }

  Position position() {
    return Positions.at(ledger, entry);
  }

  /** Returns a later place in the same ledger, whether or not it holds an entry. */
  public Place plus(long entries) {
    return new Place(ledger, entry + entries);
  }

  public boolean isBefore(Place other) {
    return compareTo(other) < 0;
  }

  /** Counts the entries from here to a later place. Across ledgers it only says "many". */
  public long distanceTo(Place other) {
    if (ledger == other.ledger) {
      return other.entry - entry;
    }
    return ledger < other.ledger ? Integer.MAX_VALUE : -1;
  }

  @Override
  public String toString() {
    return ledger + ":" + entry;
  }

  @Override
  public int compareTo(Place other) {
    int order = Long.compare(ledger, other.ledger);
    return order != 0 ? order : Long.compare(entry, other.entry);
  }
}
