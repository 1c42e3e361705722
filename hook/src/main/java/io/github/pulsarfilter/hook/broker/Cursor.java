package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import java.util.List;

/** A persistent subscription's cursor. */
public interface Cursor {
  /**
   * Consecutive entries to acknowledge, and how many messages the broker is to count as rejected.
   */
  record Rejection(Position first, long entries, long messages) {
    public Position end() {
      return first.plus(entries);
    }

    /** The part has its share of the messages. */
    public Rejection part(Position from, Position end) {
      long count = from.distanceTo(end);
      return new Rejection(from, count, messages * count / entries);
    }

    /** Adds a run to others, and joins it to the last if it follows that. */
    public static void append(List<Rejection> runs, Rejection run) {
      Rejection last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
      if (last != null && last.end().equals(run.first)) {
        runs.set(
            runs.size() - 1,
            new Rejection(last.first, last.entries + run.entries, last.messages + run.messages));
      } else {
        runs.add(run);
      }
    }
  }

  /** Acknowledged entries: those after one position, up to another. */
  record Hole(Position after, Position last) {}

  boolean isDurable();

  /** Tells a subscription that was unloaded from one that was deleted and made again. */
  boolean isSameAs(Cursor other);

  /** Returns where the dispatcher's next read starts. */
  Position readPosition();

  /** Returns the position up to which every entry has been acknowledged. */
  Position markDeletePosition();

  /** Returns the topic's newest entry. */
  Position lastStored();

  /** Returns a position that every entry from before the topic was loaded is at or before. */
  Position lastBeforeLoad();

  boolean hasReadAll();

  boolean isAcknowledged(Position position);

  /** Returns a bitmap of a batch's members not yet acknowledged, or null if none has been. */
  long[] ackSet(Position position);

  /** Counts the runs of acknowledged entries after the mark-delete position, a step for each. */
  int holes();

  /** Lists them in order. Only where {@link Feature#BACKLOG} is supported. */
  List<Hole> listHoles();

  /** Lists the batches that have an ack set. */
  List<Position> partlyAcknowledged();

  /** Returns how many of those the cursor persists. */
  int maxHoles();

  /** Whether the dispatcher reads no more while there are more than that. */
  boolean pausesAtMaxHoles();

  /** Takes runs in order, and returns the parts of them that were still unacknowledged. */
  List<Rejection> acknowledge(List<Rejection> rejections);
}
