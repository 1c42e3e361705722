package io.github.pulsarfilter.hook.backlog;

import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.evaluation.BacklogRules;
import io.github.pulsarfilter.hook.matches.Extent;
import io.github.pulsarfilter.hook.matches.MatchRecord;
import io.github.pulsarfilter.hook.matches.MatchRecord.Tally;
import io.github.pulsarfilter.hook.matches.Misses;
import io.github.pulsarfilter.hook.matches.RecordBudget;
import io.github.pulsarfilter.hook.matches.Span;
import io.github.pulsarfilter.hook.matches.Span.Kind;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Health;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * One durable subscription's record, and how far it has been judged. Any thread may read the record
 * or count. The rest belongs to the backlogs' thread.
 */
final class Backlog {
  /** A dispatcher that gets to the end within so many turns is left to judge by itself. */
  private static final int TURNS_TO_DRAIN = 25;

  private static final int MAX_TURNS_TO_REST = 50;

  /** A record, and the properties that it is of. */
  record Version(Map<String, String> properties, RecordWriter writer) {}

  final Subscription subscription;
  final Health health;
  private final Ledgers ledgers;
  private final RecordBudget budget;
  private volatile Version version;

  /** For entries that are not judged yet: as in those that were judged last. */
  volatile long messagesPerEntry = 1;

  /** The first entry to judge in this turn, or null; and the last. */
  Position next;

  Position limit = Position.START;
  long servedAt;

  private Position lastAtTurn = Position.START;
  private Position readAtTurn;
  private int failures;

  /** What the last search that found nothing to judge rested on, or null. */
  private List<Object> judgedAsOf;

  private int turnsToRest;

  Backlog(Subscription subscription, Ledgers ledgers, RecordBudget budget, Health health) {
    this.health = health;
    this.subscription = subscription;
    this.ledgers = ledgers;
    this.budget = budget;
  }

  Version version() {
    return version;
  }

  /** Returns null if it has none for these properties. */
  MatchRecord recordFor(Map<String, String> properties) {
    Version current = version;
    return current != null && BacklogRules.areAlike(current.properties, properties)
        ? current.writer.record
        : null;
  }

  /** Ends the record. The next turn starts another. */
  void close() {
    Version current = version;
    if (current != null) {
      current.writer.record.close();
    }
  }

  /** Returns whether it has started a new record. */
  boolean follow() {
    Map<String, String> properties = subscription.properties();
    MatchRecord record = recordFor(properties);
    boolean isNew = record == null || record.isClosed();
    if (isNew) {
      close();
      failures = turnsToRest = 0;
    }
    version =
        new Version(properties, isNew ? new RecordWriter(new MatchRecord(budget)) : version.writer);
    return isNew;
  }

  /** Finds what is to be judged in this turn. */
  void look(boolean mayRead, long now) {
    Cursor cursor = subscription.cursor();
    version.writer.record.trimBefore(cursor.markDeletePosition().plus(1));
    Position last = ledgers.last();
    Position read = subscription.hasConsumers(List.of()) ? null : cursor.readPosition();
    limit = read != null ? lastAtTurn : last;
    // A dispatcher adds the matches that it comes to, so only what it leaves behind is read here.
    // What it has read since the last turn may still be on its way.
    if (read != null && (readAtTurn == null || isDraining(readAtTurn, read, last))) {
      Position passed = Objects.requireNonNullElse(readAtTurn, read).plus(-1);
      limit = passed.isBefore(limit) ? passed : limit;
    }
    lastAtTurn = last;
    readAtTurn = read;
    turnsToRest = Math.max(0, turnsToRest - 1);
    next = null;
    if (mayRead && turnsToRest == 0 && !subscription.dispatcher().throttlesDrops()) {
      findNext();
      if (next == null && limit.equals(last) && !version.writer.record.isClosed()) {
        version.writer.giveUpOnOldChunks(now);
      } else if (next != null && !version.writer.record.hasRoom()) {
        next = null;
      }
    }
  }

  private static boolean isDraining(Position before, Position read, Position last) {
    long progress = before.distanceTo(read);
    return progress > 0 && read.distanceTo(last) / progress < TURNS_TO_DRAIN;
  }

  private void findNext() {
    Cursor cursor = subscription.cursor();
    List<Object> state =
        List.of(version.writer, limit, cursor.markDeletePosition(), cursor.holes());
    // With a consumer, a seek and new acknowledgements can lead back to the same.
    boolean same = state.equals(judgedAsOf) && readAtTurn == null;
    next = same ? null : version.writer.record.tally(unacknowledged(limit)).firstUnknown();
    judgedAsOf = next == null && readAtTurn == null ? state : null;
    if (next != null && next.isBefore(version.writer.end)) { // after a seek
      close();
      next = null;
    }
  }

  List<Extent> unacknowledged(Position last) {
    Cursor cursor = subscription.cursor();
    return cursor.markDeletePosition().isBefore(last)
        ? Extent.unacknowledged(cursor, ledgers, last)
        : List.of();
  }

  /** Call after entries have been written to the record. */
  void advance() {
    failures = 0;
    if (next != null) {
      next = ledgers.firstFrom(version.writer.end, limit);
    }
    if (next != null
        && (version.writer.record.spanAt(next, 1).kind() != Kind.UNKNOWN
            || subscription.cursor().isAcknowledged(next))) {
      findNext();
    }
    version.writer.record.compact();
  }

  /** It tries again in the next turn, and then ever later. */
  void fail() {
    next = null;
    turnsToRest = Math.min(MAX_TURNS_TO_REST, 1 << Math.min(Math.max(0, failures++ - 1), 6));
  }

  /** Counts the unacknowledged messages that the selector keeps, or may keep. */
  long count() {
    List<Extent> extents = unacknowledged(ledgers.last());
    MatchRecord record = recordFor(subscription.properties());
    if (record == null) {
      return messagesPerEntry * extents.stream().mapToLong(Extent::entries).sum();
    }
    Tally tally = record.tally(extents);
    long messages = tally.messages() + tally.unknownEntries() * messagesPerEntry;
    Cursor cursor = subscription.cursor();
    for (Position position : cursor.partlyAcknowledged()) {
      long[] ackSet = cursor.ackSet(position);
      Span span = record.spanAt(position, 1);
      if (ackSet != null && span.kind() == Kind.MATCH && !cursor.isAcknowledged(position)) {
        messages -= Math.max(0, span.messages() - BitSet.valueOf(ackSet).cardinality());
      }
    }
    // Acknowledgements go on meanwhile. Whatever was waiting is at least one.
    return Math.max(messages, Math.min(1, tally.messages()));
  }

  /** Returns what lies before the first waiting match, up to so many runs. */
  Misses leadingMisses(int most) {
    Misses misses = new Misses();
    List<Span> open = new ArrayList<>();
    int spans = 0;
    for (Extent extent : unacknowledged(ledgers.last())) {
      for (long done = 0; done < extent.entries(); ) {
        Span span =
            version.writer.record.spanAt(extent.first().plus(done), extent.entries() - done);
        if (span.kind() == Kind.MATCH || span.kind() == Kind.UNKNOWN || ++spans > most) {
          return misses;
        }
        done += span.entries();
        open.add(span);
        if (span.kind() != Kind.PART) {
          open.forEach(misses::add);
          open.clear();
        }
      }
    }
    return misses;
  }
}
