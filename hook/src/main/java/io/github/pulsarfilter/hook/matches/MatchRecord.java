package io.github.pulsarfilter.hook.matches;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import io.github.pulsarfilter.hook.matches.Span.Kind;
import io.github.pulsarfilter.hook.model.Position;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * What one selector makes of a topic's entries. It holds facts, whatever is acknowledged, and never
 * changes one. Each block of positions is kept as runs of equal values, so its size follows the
 * matches and not the misses.
 */
public final class MatchRecord {
  private static final int BLOCK_ENTRIES = 1024;

  /** A map's node, its key, the block and an array's header. */
  private static final int BLOCK_BYTES = 144;

  // A value holds the kind, then the messages, then the absent ones.
  private static final int KIND_BITS = 3;
  private static final int COUNT_BITS = 24;
  private static final int MAX_COUNT = (1 << COUNT_BITS) - 1;
  private static final Kind[] KINDS = Kind.values();

  private static final class Block {
    byte[] runs = {};
    int known;
    int misses;
    long keptMessages;
    long missedBytes;
    long otherBytes;
  }

  /**
   * What a record says of some entries.
   *
   * @param messages those that are kept
   * @param firstUnknown null if it knows them all
   */
  public record Tally(long messages, long unknownEntries, Position firstUnknown) {}

  private final RecordBudget budget;
  private final NavigableMap<Position, Block> blocks = new TreeMap<>();
  private long bytes;

  /** The values of the block that was used last, or null. */
  private long[] values;

  private Block open;
  private Position openAt;
  private boolean changed;
  private volatile boolean closed;

  /** Whether a miss is one for the subscription's own rule, at any time and for any consumer. */
  public volatile boolean missesAreFinal;

  public MatchRecord(RecordBudget budget) {
    this.budget = budget;
    budget.count(1);
  }

  private static int offsetOf(Position position) {
    return Math.floorMod(position.entry(), BLOCK_ENTRIES);
  }

  public boolean isClosed() {
    return closed;
  }

  public synchronized boolean hasRoom() {
    return !closed && budget.hasRoom(bytes);
  }

  /** Returns false if there is no room. It leaves an entry alone that it knows. */
  public synchronized boolean put(
      Position position, Kind kind, int messages, int absent, int entryBytes) {
    if (!openBlockOf(position)) {
      if (!hasRoom()) {
        return false;
      }
      blocks.put(position.plus(-offsetOf(position)), new Block());
      charge(BLOCK_BYTES);
      openBlockOf(position);
    }
    int offset = offsetOf(position);
    if (values[offset] == 0) {
      long count = Math.max(0, Math.min(messages, MAX_COUNT)); // a producer wrote the number
      values[offset] =
          kind.ordinal() | count << KIND_BITS | (long) absent << KIND_BITS + COUNT_BITS;
      changed = true;
      open.known++;
      open.keptMessages += kind == Kind.MATCH ? count : 0;
      open.misses += kind == Kind.MISS ? 1 : 0;
      open.missedBytes += kind == Kind.MISS ? entryBytes : 0;
      open.otherBytes += kind == Kind.MISS ? 0 : entryBytes;
    }
    return true;
  }

  /** Returns at least one entry, and at most so many. */
  public synchronized Span spanAt(Position first, long most) {
    if (!openBlockOf(first)) {
      Position next = blocks.higherKey(first);
      long unknown = next != null ? first.distanceTo(next) : Integer.MAX_VALUE;
      return new Span(first, (int) Math.min(most, unknown), Kind.UNKNOWN, 0, 0, 0);
    }
    int from = offsetOf(first);
    long value = values[from];
    int entries = endOfRun(from, (int) Math.min(BLOCK_ENTRIES, from + most)) - from;
    Kind kind = KINDS[(int) value & (1 << KIND_BITS) - 1];
    long average =
        kind == Kind.MISS
            ? open.missedBytes / open.misses
            : open.otherBytes / Math.max(1, open.known - open.misses);
    return new Span(
        first,
        entries,
        kind,
        (int) (value >> KIND_BITS) & MAX_COUNT,
        (int) (value >> KIND_BITS + COUNT_BITS),
        (int) average);
  }

  public Tally tally(List<Extent> extents) {
    long messages = 0;
    long unknown = 0;
    Position firstUnknown = null;
    for (Extent extent : extents) {
      for (long done = 0, left; (left = extent.entries() - done) > 0; ) {
        Position at = extent.first().plus(done);
        long ofBlock = left >= BLOCK_ENTRIES && offsetOf(at) == 0 ? keptInWholeBlock(at) : -1;
        if (ofBlock >= 0) {
          messages += ofBlock;
          done += BLOCK_ENTRIES;
          continue;
        }
        Span span = spanAt(at, left);
        done += span.entries();
        if (span.kind() == Kind.MATCH) {
          messages += (long) span.entries() * span.messages();
        } else if (span.kind() == Kind.UNKNOWN) {
          unknown += span.entries();
          firstUnknown = firstUnknown != null ? firstUnknown : at;
        }
      }
    }
    compact();
    return new Tally(messages, unknown, firstUnknown);
  }

  /** Returns -1 unless it knows every entry of the block. */
  private synchronized long keptInWholeBlock(Position start) {
    Block block = blocks.get(start);
    return block != null && block.known == BLOCK_ENTRIES ? block.keptMessages : -1;
  }

  /** Lets go of the values of the block that was used last, which the budget does not count. */
  public synchronized void compact() {
    closeBlock();
    values = null;
  }

  /** Forgets the blocks that end before a position. */
  public synchronized void trimBefore(Position position) {
    compact();
    Map<Position, Block> passed = blocks.headMap(position.plus(-offsetOf(position)));
    passed.values().forEach(block -> charge(-BLOCK_BYTES - block.runs.length));
    passed.clear();
  }

  /** From now on it knows nothing. */
  public synchronized void close() {
    if (!closed) {
      closed = true;
      trimBefore(new Position(Long.MAX_VALUE, 0));
      budget.count(-1);
    }
  }

  private void charge(long more) {
    bytes += more;
    budget.add(more);
  }

  private int endOfRun(int from, int limit) {
    int end = from + 1;
    while (end < limit && values[end] == values[from]) {
      end++;
    }
    return end;
  }

  /** Returns false if it has no such block. */
  private boolean openBlockOf(Position position) {
    Position start = position.plus(-offsetOf(position));
    if (open != null && start.equals(openAt)) {
      return true;
    }
    Block block = blocks.get(start);
    if (block == null) {
      return false;
    }
    closeBlock();
    if (values == null) {
      values = new long[BLOCK_ENTRIES];
    }
    CodedInputStream runs = CodedInputStream.newInstance(block.runs);
    int at = 0;
    try {
      while (!runs.isAtEnd()) {
        int end = at + runs.readUInt32();
        Arrays.fill(values, at, end, runs.readUInt64());
        at = end;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Arrays.fill(values, at, BLOCK_ENTRIES, 0);
    open = block;
    openAt = start;
    return true;
  }

  private void closeBlock() {
    if (changed) {
      ByteArrayOutputStream encoded = new ByteArrayOutputStream();
      CodedOutputStream runs = CodedOutputStream.newInstance(encoded, 64);
      try {
        for (int at = 0, end; at < BLOCK_ENTRIES; at = end) {
          end = endOfRun(at, BLOCK_ENTRIES);
          runs.writeUInt32NoTag(end - at);
          runs.writeUInt64NoTag(values[at]);
        }
        runs.flush();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      charge(encoded.size() - open.runs.length);
      open.runs = encoded.toByteArray();
      changed = false;
    }
    open = null;
  }
}
