package io.github.pulsarfilter.hook.model;

/** An entry's position. Pulsar's own type for that differs between releases. */
public record Position(long ledger, long entry) implements Comparable<Position> {
  /** Precedes every entry. */
  public static final Position START = new Position(-1, -1);

  /** Reads what {@link #toString} writes. Returns null for any other text, and for null. */
  public static Position parse(String text) {
    if (text == null || !text.matches("\\d{1,18}:\\d{1,18}")) {
      return null;
    }
    String[] parts = text.split(":");
    return new Position(Long.parseLong(parts[0]), Long.parseLong(parts[1]));
  }

  /** Returns a later position in the same ledger, whether or not it holds an entry. */
  public Position plus(long entries) {
    return new Position(ledger, entry + entries);
  }

  public Position max(Position other) {
    return isBefore(other) ? other : this;
  }

  public boolean isBefore(Position other) {
    return compareTo(other) < 0;
  }

  /** Counts the entries from here to a later position. Across ledgers it only says "many". */
  public long distanceTo(Position other) {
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
  public int compareTo(Position other) {
    int order = Long.compare(ledger, other.ledger);
    return order != 0 ? order : Long.compare(entry, other.entry);
  }
}
