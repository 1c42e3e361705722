package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A sorted set of places. Places that lie close together take about a bit each. */
final class PlaceSet {
  private static final int BLOCK_ENTRIES = 1024;

  /** A map's node, its key and a full bitmap. */
  private static final int BLOCK_BYTES = 256;

  private final NavigableMap<Place, BitSet> blocks = new TreeMap<>();

  private static Place blockOf(Place place) {
    return place.plus(-offsetOf(place));
  }

  private static int offsetOf(Place place) {
    return Math.floorMod(place.entry(), BLOCK_ENTRIES);
  }

  boolean isEmpty() {
    return blocks.isEmpty();
  }

  long bytes() {
    return (long) BLOCK_BYTES * blocks.size();
  }

  void add(Place place) {
    blocks.computeIfAbsent(blockOf(place), unused -> new BitSet()).set(offsetOf(place));
  }

  /** Moves all of another set into this one. */
  void takeAll(PlaceSet other) {
    other.blocks.forEach(
        (start, bits) -> blocks.computeIfAbsent(start, unused -> new BitSet()).or(bits));
    other.blocks.clear();
  }

  boolean contains(Place place) {
    BitSet bits = blocks.get(blockOf(place));
    return bits != null && bits.get(offsetOf(place));
  }

  boolean remove(Place place) {
    BitSet bits = blocks.get(blockOf(place));
    if (bits == null || !bits.get(offsetOf(place))) {
      return false;
    }
    bits.clear(offsetOf(place));
    if (bits.isEmpty()) {
      blocks.remove(blockOf(place));
    }
    return true;
  }

  void removeUpTo(Place last) {
    Place block = blockOf(last);
    blocks.headMap(block).clear();
    blocks.computeIfPresent(
        block,
        (start, bits) -> {
          bits.clear(0, offsetOf(last) + 1);
          return bits.isEmpty() ? null : bits;
        });
  }

  /** Empties the set, and returns what it held, in order. */
  List<Place> drain() {
    List<Place> places = new ArrayList<>();
    blocks.forEach((start, bits) -> bits.stream().forEach(bit -> places.add(start.plus(bit))));
    blocks.clear();
    return places;
  }

  /** Returns null if the set is empty. */
  Place first() {
    return firstOf(blocks.firstEntry());
  }

  /** Returns the first place that is not before the given one, or null. */
  Place firstFrom(Place place) {
    BitSet bits = blocks.get(blockOf(place));
    int next = bits != null ? bits.nextSetBit(offsetOf(place)) : -1;
    return next >= 0 ? blockOf(place).plus(next) : firstOf(blocks.higherEntry(blockOf(place)));
  }

  private static Place firstOf(Map.Entry<Place, BitSet> block) {
    return block != null ? block.getKey().plus(block.getValue().nextSetBit(0)) : null;
  }
}
