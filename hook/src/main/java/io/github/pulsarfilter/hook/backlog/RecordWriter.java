package io.github.pulsarfilter.hook.backlog;

import io.github.pulsarfilter.hook.matches.MatchRecord;
import io.github.pulsarfilter.hook.matches.Span.Kind;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Position;
import java.util.HashMap;
import java.util.Map;

/** Writes judged entries to one {@link MatchRecord}, in their order. */
final class RecordWriter {
  private static final int MAX_OPEN_MESSAGES = 256;

  final MatchRecord record;

  /** The position after the last entry that it has written. */
  Position end = Position.START;

  /** The chunked messages that were missed and have chunks to come, with when each was found. */
  private final Map<String, Long> open = new HashMap<>();

  RecordWriter(MatchRecord record) {
    this.record = record;
  }

  /**
   * Returns false if the record is full.
   *
   * @param frame null if the bytes are no Pulsar entry
   * @param answer null for an entry that the broker discards by itself
   */
  boolean write(
      Position position, EntryFrame frame, int bytes, Answer answer, ConsumerRules by, long now) {
    Kind kind = Kind.OTHER;
    int messages = 0;
    if (answer != null && frame != null && frame.isLaterChunk()) {
      kind = open.containsKey(frame.chunkedMessage()) ? Kind.OTHER : Kind.MATCH;
      if (frame.isLastChunk()) {
        open.remove(frame.chunkedMessage());
      }
    } else if (answer != null) {
      messages = answer.isJudged() ? by.kept(answer) : frame != null ? frame.messages() : 1;
      kind = messages > 0 || frame == null || !answer.isJudged() ? Kind.MATCH : miss(frame, now);
      messages = kind == Kind.MATCH ? messages : answer.size;
    }
    int absent = kind != Kind.MATCH && messages > 0 ? by.lackingNames(answer) : 0;
    kind = kind != Kind.MATCH && !open.isEmpty() ? Kind.PART : kind;
    boolean written = record.put(position, kind, messages, absent, bytes);
    end = written ? position.plus(1) : end;
    return written;
  }

  private Kind miss(EntryFrame frame, long now) {
    if (!frame.isChunk()) {
      return Kind.MISS;
    } else if (frame.hasLongName() || open.size() >= MAX_OPEN_MESSAGES) {
      return Kind.MATCH; // which leaves it to the dispatcher
    }
    open.put(frame.chunkedMessage(), now);
    return Kind.PART;
  }

  /** Call when all that is stored has been judged. A producer may die before its last chunk. */
  void giveUpOnOldChunks(long now) {
    open.values().removeIf(foundAt -> now - foundAt > EntryFrame.CHUNK_PATIENCE_NANOS);
  }
}
