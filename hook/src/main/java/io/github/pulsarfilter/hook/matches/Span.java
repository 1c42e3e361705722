package io.github.pulsarfilter.hook.matches;

import io.github.pulsarfilter.hook.model.Position;

/**
 * Consecutive entries of which a {@link MatchRecord} says the same. The counts are for each entry.
 *
 * @param messages those that are kept if it is a match, and otherwise those that are missed
 * @param absent how many of the missed ones lack one of the selector's names
 * @param bytes an average
 */
public record Span(Position first, int entries, Kind kind, int messages, int absent, int bytes) {
  /** What an entry is to a subscription. */
  public enum Kind {
    UNKNOWN,
    /** It goes to a consumer. So does a later chunk, which counts as no message. */
    MATCH,
    MISS,
    /**
     * No consumer wants it, but it goes only with all that is before it: a marker, an aborted send
     * or the last chunk of a miss.
     */
    OTHER,
    /** The same, and only with what follows too, since a chunked message is open here. */
    PART
  }

  public Position end() {
    return first.plus(entries);
  }
}
