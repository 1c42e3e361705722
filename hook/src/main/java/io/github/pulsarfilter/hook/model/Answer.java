package io.github.pulsarfilter.hook.model;

import io.github.pulsarfilter.proto.Match;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.function.LongConsumer;

/** The daemon's answer for one entry, in a form that is small to keep and quick to search. */
public final class Answer {
  private static final long[] NONE = {};
  private static final Selection[] NO_SELECTIONS = {};
  private static final Selection MISS = new Selection(NONE, NONE, false, false, "");

  /** Most answers of a sweep are this one: a single message that nothing selects. */
  private static final Answer PLAIN_MISS =
      new Answer(io.github.pulsarfilter.proto.Answer.newBuilder().setSize(1).build());

  /**
   * What one rule makes of the messages.
   *
   * @param possible a bitmap of those that it selects or cannot decide
   * @param local a bitmap of those that it misses only because of noLocal
   * @param lacksSchema some are undecided only until the daemon has the entry's schema
   * @param lacksModel why a model that it needs cannot be used, or empty
   */
  public record Selection(
      long[] possible, long[] local, boolean doubts, boolean lacksSchema, String lacksModel) {}

  private static final int OBJECT_BYTES = 64;
  private static final int ARRAY_BYTES = 24;

  public final int size;
  public final String unreadable;
  public final String doubt;
  final boolean laterChunk;

  /** The answers before this one filled the response, so the entry must be asked for alone. */
  public final boolean crowdedOut;

  /** Those that the daemon has sent along. */
  public final Members members;

  final long[] absent;
  final long[] expiresAt;
  private final long[] lacks; // laid out as in the protocol
  private final long[] rules; // sorted
  private final Selection[] selections; // by rule
  private final boolean lacksSchema;

  private Answer(io.github.pulsarfilter.proto.Answer message) {
    size = message.getSize();
    unreadable = message.getUnreadable();
    doubt = message.getDoubt();
    laterChunk = message.getLaterChunk();
    crowdedOut = message.getRetryable();
    members =
        message.getGivenCount() == 0
            ? Members.NONE
            : new Members(
                BitSet.valueOf(words(message.getGivenCount(), message::getGiven)),
                message.getMembers().toByteArray());
    absent = words(message.getAbsentCount(), message::getAbsent);
    expiresAt = words(message.getExpiresAtUnixMsCount(), message::getExpiresAtUnixMs);
    lacks = words(message.getLacksCount(), message::getLacks);
    List<Match> matches = message.getMatchesList();
    if (matches.size() > 1) {
      matches = matches.stream().sorted(Comparator.comparingLong(Match::getRule)).toList();
    }
    rules = matches.isEmpty() ? NONE : new long[matches.size()];
    selections = matches.isEmpty() ? NO_SELECTIONS : new Selection[matches.size()];
    boolean lacking = false;
    for (int i = 0; i < rules.length; i++) {
      rules[i] = matches.get(i).getRule();
      selections[i] = selectionOf(matches.get(i));
      lacking |= selections[i].lacksSchema;
    }
    lacksSchema = lacking;
  }

  private static Selection selectionOf(Match match) {
    int selected = match.getSelectedCount();
    int undecided = match.getUndecidedCount();
    IntToLongFunction either =
        w ->
            (w < selected ? match.getSelected(w) : 0) | (w < undecided ? match.getUndecided(w) : 0);
    long[] local = words(match.getLocalCount(), match::getLocal);
    return new Selection(
        words(Math.max(selected, undecided), either),
        local,
        undecided > 0,
        match.getLacksSchema(),
        match.getLacksModel());
  }

  public static Answer of(io.github.pulsarfilter.proto.Answer message) {
    return PLAIN_MISS.isMissLike(message) ? PLAIN_MISS : new Answer(message);
  }

  /** Returns an earlier {@link #isBareMiss} if it says the same, as most do in a run. */
  public static Answer of(io.github.pulsarfilter.proto.Answer message, Answer miss) {
    return miss != null && miss.isMissLike(message) ? miss : of(message);
  }

  /** Whether it says no more than that nothing is selected, and which names are absent. */
  public boolean isBareMiss() {
    return isMissedByAll() && absent == NONE && expiresAt == NONE;
  }

  private boolean isMissLike(io.github.pulsarfilter.proto.Answer message) {
    boolean same =
        message.getSize() == size
            && message.getLacksCount() == lacks.length
            && message.getMatchesCount() == 0
            && message.getAbsentCount() == 0
            && message.getExpiresAtUnixMsCount() == 0
            && message.getUnreadable().isEmpty()
            && !message.getLaterChunk();
    for (int i = 0; same && i < lacks.length; i++) {
      same = message.getLacks(i) == lacks[i];
    }
    return same;
  }

  public static Answer unreadable(String reason) {
    return new Answer(
        io.github.pulsarfilter.proto.Answer.newBuilder().setUnreadable(reason).build());
  }

  private static long[] words(int count, IntToLongFunction word) {
    long[] words = count == 0 ? NONE : new long[count];
    Arrays.setAll(words, word);
    return words;
  }

  /** False for an entry that is delivered whatever the rules say. */
  public boolean isJudged() {
    return size > 0 && unreadable.isEmpty() && !laterChunk;
  }

  /** Whether some rule is undecided only until the daemon has the entry's schema. */
  public boolean lacksSchema() {
    return lacksSchema;
  }

  public boolean isMissedByAll() {
    return isJudged() && rules.length == 0;
  }

  /** Gives each rule that selects some message, or cannot decide one. */
  public void forEachRule(LongConsumer action) {
    for (long rule : rules) {
      action.accept(rule);
    }
  }

  public Selection selectionBy(long rule) {
    int at = Arrays.binarySearch(rules, rule);
    return at < 0 ? MISS : selections[at];
  }

  /** Returns one word of the messages that lack any of these names, whose keys are sorted. */
  long lackingAnyOf(long[] nameKeys, int w) {
    long word = 0;
    int stride = 1 + (size + 63) / 64;
    for (int at = 0; at + stride <= lacks.length; at += stride) {
      word |= Arrays.binarySearch(nameKeys, lacks[at]) >= 0 ? lacks[at + 1 + w] : 0;
    }
    return word;
  }

  /** Returns when the next of its messages expires, or 0 if none will. */
  public long nextExpiry(long nowMillis) {
    return Arrays.stream(expiresAt).filter(at -> at > nowMillis).min().orElse(0);
  }

  /** Estimates the heap that keeping this answer takes, from above. */
  public long bytes() {
    if (this == PLAIN_MISS) {
      return 0;
    }
    long bytes = OBJECT_BYTES + 7 * ARRAY_BYTES + 2L * (unreadable.length() + doubt.length());
    bytes += 8L * (lacks.length + absent.length + expiresAt.length);
    bytes += members == Members.NONE ? 0 : 2 * OBJECT_BYTES + size / 8 + members.bytes().length;
    for (Selection each : selections) {
      bytes += 3 * ARRAY_BYTES + 8L * each.possible.length;
      bytes += each.local.length > 0 ? ARRAY_BYTES + 8L * each.local.length : 0;
      bytes += each.lacksModel.isEmpty() ? 0 : OBJECT_BYTES + 2L * each.lacksModel.length();
    }

    return bytes;
  }
}
