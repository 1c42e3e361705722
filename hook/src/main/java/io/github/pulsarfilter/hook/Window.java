package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** A run of entries in one ledger whose bytes have been sent, so that waiting for it is safe. */
final class Window {
  static final long NO_SCHEMA = Long.MIN_VALUE;

  final Place first;
  final int count;

  /** The answers cover every live rule up to this id. */
  final long lastRule;

  /** The parties for which thin copies were asked. */
  final Set<io.github.pulsarfilter.proto.Offer> thinFor;

  final long sentAt = System.nanoTime();
  final BitSet chunks = new BitSet(0);

  /** Each entry's length in bytes. */
  final int[] lengths;

  final CompletableFuture<Answer[]> answers = new CompletableFuture<>();

  /** The heap that the answers take. It is set before they are. */
  volatile long bytes;

  /** Null unless some answer lacks a schema. Once this is done, the window is out of date. */
  volatile CompletableFuture<?> lackedSchemas;

  private volatile long[] schemaVersions;

  Window(Place first, int count, long lastRule, Set<io.github.pulsarfilter.proto.Offer> thinFor) {
    this.thinFor = thinFor;
    this.first = first;
    this.count = count;
    this.lengths = new int[count];
    this.lastRule = lastRule;
  }

  /** Call before the request is sent. */
  void mayNeedSchema(int index, long version) {
    if (schemaVersions == null) {
      schemaVersions = new long[count];
      Arrays.fill(schemaVersions, NO_SCHEMA);
    }
    schemaVersions[index] = version;
  }

  /** Returns each entry's version, or null if none may need a schema. */
  long[] takeSchemaVersions() {
    long[] versions = schemaVersions;
    schemaVersions = null;
    return versions;
  }

  /** The place after the last entry. */
  Place end() {
    return first.plus(count);
  }

  boolean serves(Place place, Demand demand) {
    return !place.isBefore(first) && place.isBefore(end()) && covers(demand);
  }

  boolean covers(Demand demand) {
    return lastRule >= demand.lastRule()
        && (lackedSchemas == null || !lackedSchemas.isDone())
        && (demand.thinFor().isEmpty() || thinFor.containsAll(demand.thinFor()));
  }

  int indexOf(Place place) {
    return (int) first.distanceTo(place);
  }
}
