package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;

/** A run of entries in one ledger whose bytes have been sent, so that waiting for it is safe. */
final class Window {
  final Place first;
  final int count;

  /** The answers cover every live rule up to this id. */
  final long lastRule;

  final long sentAt = System.nanoTime();
  final BitSet chunks = new BitSet(0);

  /** Each entry's length in bytes. */
  final int[] lengths;

  final CompletableFuture<Answer[]> answers = new CompletableFuture<>();

  /** The heap that the answers take. It is set before they are. */
  volatile long bytes;

  Window(Place first, int count, long lastRule) {
    this.first = first;
    this.count = count;
    this.lengths = new int[count];
    this.lastRule = lastRule;
  }

  /** The place after the last entry. */
  Place end() {
    return first.plus(count);
  }

  boolean serves(Place place, long neededRule) {
    return lastRule >= neededRule && !place.isBefore(first) && place.isBefore(end());
  }

  int indexOf(Place place) {
    return (int) first.distanceTo(place);
  }
}
