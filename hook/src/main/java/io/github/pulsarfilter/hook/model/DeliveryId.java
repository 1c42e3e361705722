package io.github.pulsarfilter.hook.model;

import com.google.common.hash.Hashing;
import java.util.BitSet;

/**
 * The id under which a consumer holds an entry. An acknowledgement gives back nothing else, so a
 * delivery of a batch that must be told from earlier ones has a tag in it. A tagged id is past
 * every ledger, and so acknowledges nothing on a broker without the plugin.
 *
 * @param tag {@link #UNTAGGED} for the stored id
 */
public record DeliveryId(Position position, int tag) {
  public static final int UNTAGGED = 0;

  // Decimal, so that the stored position can be read from the id. filterd why knows them too.
  private static final long TAGGED_LEDGERS = 1_000_000_000_000_000_000L;
  private static final long ENTRIES_PER_TAG = 10_000_000_000L;
  private static final int TAGS = 800_000_000;

  /** Every broker gives the same tag to these members, with those left for other consumers. */
  public static int tagOf(BitSet members, BitSet left) {
    return 1
        + Math.floorMod(Hashing.sha256().hashUnencodedChars(members + " " + left).asLong(), TAGS);
  }

  public static DeliveryId of(long ledger, long entry) {
    return ledger >= TAGGED_LEDGERS && ledger < 2 * TAGGED_LEDGERS && entry >= ENTRIES_PER_TAG
        ? new DeliveryId(
            new Position(ledger - TAGGED_LEDGERS, entry % ENTRIES_PER_TAG),
            (int) (entry / ENTRIES_PER_TAG))
        : new DeliveryId(new Position(ledger, entry), UNTAGGED);
  }

  public boolean isTagged() {
    return tag != UNTAGGED;
  }

  /** Returns what the consumer sees. */
  public Position shown() {
    return isTagged()
        ? new Position(position.ledger() + TAGGED_LEDGERS, position.entry() + tag * ENTRIES_PER_TAG)
        : position;
  }
}
