package io.github.pulsarfilter.hook.readers;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.Evaluator;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.MessageId;
import io.github.pulsarfilter.hook.model.Position;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Knows the last message that one subscription's Reader is to get. A Reader reads until it has had
 * the one that the broker names as the last, and so would wait for ever for a miss.
 *
 * <p>It can still wait if the search runs out of time, the sweep is off or throttled, a compacted
 * topic has no match, or the selector or its answer changes.
 */
public final class LastMatches {
  static final int NO_MATCH = Integer.MIN_VALUE;

  /** pulsar-client-go reads the usual -1 as 0, which it takes to be after a chunked message. */
  static final int CHUNKED = -2;

  private static final int MAX_BEGUN = 1024;

  public record Sent(Consumer reader, Position first, MessageId last) {}

  final Broker broker;
  final TopicEvaluation topic;
  final Evaluator evaluator;
  final Executor thread;

  /** The chunked messages whose first chunks have been sent. The subscription's lock guards it. */
  private final Set<String> begun = new HashSet<>();

  private volatile Sent sent;
  private volatile Consumer hasAsked;

  public LastMatches(Broker broker, TopicEvaluation topic, Evaluator evaluator, Executor thread) {
    this.broker = broker;
    this.topic = topic;
    this.evaluator = evaluator;
    this.thread = thread;
  }

  /**
   * Returns the index of an entry's last message to deliver. The answer is null if there is none.
   */
  static int lastIndexIn(EntryFrame frame, Answer answer, ConsumerRules rules, long nowMillis) {
    int last =
        answer != null && answer.isJudged()
            ? rules.matches(answer, nowMillis).length() - 1
            : frame.messages() - 1;
    return last < 0 ? NO_MATCH : frame.isBatched() ? last : -1;
  }

  /**
   * Call for each entry that is accepted, before any of it is acknowledged.
   *
   * @param judged null if it is delivered unjudged
   */
  public void sending(FilterCall call, Judged judged) {
    Consumer reader = call.consumer();
    EntryFrame frame = call.frame();
    if (reader == null
        || !reader.mayBeReader()
        || frame == null
        || topic.topic.discards(frame, call.position())
        || (frame.isChunk() && !endsMessage(frame))) {
      return;
    }
    int index =
        frame.isChunk()
            ? CHUNKED
            : judged != null
                ? lastIndexIn(frame, judged.answer(), judged.rules().of(reader), judged.nowMillis())
                : lastIndexIn(frame, null, null, 0);
    if (index != NO_MATCH) {
      Sent before = sentTo(reader);
      MessageId id = new MessageId(call.position(), index);
      sent =
          before != null
              ? new Sent(reader, before.first, MessageId.later(before.last, id))
              : new Sent(reader, call.position(), id);
    }
  }

  private boolean endsMessage(EntryFrame chunk) {
    if (!chunk.isLaterChunk() && !chunk.hasLongName()) {
      if (begun.size() >= MAX_BEGUN) {
        begun.clear();
      }
      begun.add(chunk.chunkedMessage());
    }
    return chunk.isLastChunk() && (chunk.hasLongName() || begun.remove(chunk.chunkedMessage()));
  }

  /** Returns null if it has been sent nothing. */
  public Sent sentTo(Consumer reader) {
    Sent known = sent;
    return known != null && known.reader.equals(reader) ? known : null;
  }

  /** Gives the broker's own answer if no better one can be had. */
  public CompletableFuture<MessageId> find(
      SubscriptionSnapshot snapshot, Consumer reader, MessageId stored) {
    Position until = Position.parse(snapshot.properties().get(Keys.READS_UNTIL));
    // One that starts at the latest message, and includes it, seeks to its first answer.
    boolean maySeek = !reader.equals(hasAsked) && until == null;
    hasAsked = reader;
    Position last = until != null && until.isBefore(stored.position()) ? until : stored.position();
    return new Search(this, snapshot, reader, stored, maySeek).from(last);
  }
}
