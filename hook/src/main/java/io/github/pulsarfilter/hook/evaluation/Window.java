package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.Position;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Entries whose bytes have been sent, so that waiting for their answers is safe: consecutive ones
 * of one ledger, or chosen ones.
 */
public final class Window {
  /** Half as much pays each request's cost too often, and twice as much measures no faster. */
  public static final int MAX_BYTES = 2 << 20;

  public static final int MAX_ENTRIES = 4096;

  /** An answer grows with entries times the rules that match. This bounds it if all of them do. */
  private static final int MAX_MATCHES = 1 << 17;

  static final long NO_SCHEMA = Long.MIN_VALUE;

  /** A position, and its node in a cache. */
  private static final int CHOSEN_BYTES = 80;

  public final Position first;
  public final int count;

  /** In order, or null if they are consecutive. */
  private final List<Position> chosen;

  /** The answers cover every live rule up to this id. */
  final long lastRule;

  final long sentAt;
  public final BitSet chunks = new BitSet(0);

  /** Each entry's length in bytes. */
  public final int[] lengths;

  public final CompletableFuture<Answer[]> answers = new CompletableFuture<>();

  /** The heap that the answers take. It is set before they are. */
  public volatile long bytes;

  /** Null unless some answer lacks a schema. Once this is done, the window is out of date. */
  volatile CompletableFuture<?> lackedSchemas;

  private volatile long[] schemaVersions;

  Window(Position first, List<Position> chosen, int count, long lastRule, long sentAt) {
    this.chosen = chosen;
    this.sentAt = sentAt;

    this.first = first;
    this.count = count;
    this.lengths = new int[count];
    this.lastRule = lastRule;
  }

  /** Returns how many entries one may have under so many rules. */
  public static int maxEntries(int rules) {
    return Math.max(1, Math.min(MAX_ENTRIES, MAX_MATCHES / Math.max(1, rules)));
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

  void complete(Answer[] all) {
    long heap = (8L + Integer.BYTES + (chosen != null ? CHOSEN_BYTES : 0)) * all.length;
    Answer miss = null;
    for (Answer answer : all) {
      heap += answer != miss ? answer.bytes() : 0; // a run of misses shares one
      miss = answer.isBareMiss() ? answer : miss;
    }
    bytes = heap;
    answers.complete(all);
  }

  /** The position after the last entry. */
  public Position end() {
    return positionAt(count - 1).plus(1);
  }

  boolean serves(Position position, long rule) {
    return !position.isBefore(first) && position.isBefore(end()) && covers(rule);
  }

  public boolean covers(long rule) {
    return lastRule >= rule && (lackedSchemas == null || !lackedSchemas.isDone());
  }

  /** False while it is unanswered, and if it must be read again for want of a schema. */
  public boolean isAnsweredFor(SubscriptionRules rules) {
    return answers.isDone()
        && !answers.isCompletedExceptionally()
        && (lackedSchemas == null || Arrays.stream(answers.join()).noneMatch(rules::lackSchemaIn));
  }

  /** False for an entry that must be asked for again, for want of room or of a schema. */
  public boolean isFinal(int index, ConsumerRules rules) {
    Answer answer = answers.join()[index];
    return (index == 0 || !answer.crowdedOut)
        && (lackedSchemas == null || !rules.lackSchemaIn(answer));
  }

  public Position positionAt(int index) {
    return chosen != null ? chosen.get(index) : first.plus(index);
  }

  public int indexOf(Position position) {
    return chosen != null
        ? Collections.binarySearch(chosen, position)
        : (int) first.distanceTo(position);
  }
}
