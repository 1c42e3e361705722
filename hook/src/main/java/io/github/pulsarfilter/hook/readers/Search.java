package io.github.pulsarfilter.hook.readers;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.MessageId;
import io.github.pulsarfilter.hook.model.Position;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Judges a topic backwards from its end, a block at a time, until it finds a Reader's match or
 * meets the Reader's cursor. Its state belongs to the sweep's thread.
 */
final class Search {
  /** Clients give up after 30 seconds, and Go's then says that there is no more to read. */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(20);

  private static final long PATIENCE_BEHIND_CURSOR_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long RETRY_MILLIS = 20;
  private static final int MAX_OPEN_MESSAGES = 1024;

  private final LastMatches owner;
  private final Ledgers ledgers; // null if the topic cannot be read ahead
  private final SubscriptionSnapshot snapshot;
  private final Consumer reader;
  private final MessageId stored;
  private final boolean looksBehindCursor;
  private final long startedAt;
  private final CompletableFuture<MessageId> result = new CompletableFuture<>();

  /** Chunked messages: where each ends, until its first chunk is judged; and that one's verdict. */
  private final Map<String, Position> lastChunks = new HashMap<>();

  private final Map<String, Boolean> firstChunks = new HashMap<>();

  // The block in hand is read forwards. Its end is null once the topic's start is passed.
  private Position first;
  private Position next;
  private Position end;
  private long blockEntries = 1;
  private MessageId best;

  Search(
      LastMatches owner,
      SubscriptionSnapshot snapshot,
      Consumer reader,
      MessageId stored,
      boolean looksBehindCursor) {
    this.owner = owner;
    this.ledgers =
        snapshot.subscription().dispatcher().throttlesDrops() ? null : owner.topic.ledgers;
    this.snapshot = snapshot;
    this.reader = reader;
    this.stored = stored;
    this.looksBehindCursor = looksBehindCursor && ledgers != null;
    this.startedAt = owner.broker.clock().nanos();
  }

  CompletableFuture<MessageId> from(Position last) {
    soon(() -> beginBlock(ledgers != null ? ledgers.lastUpTo(last) : last));
    return result;
  }

  private void soon(Runnable step) {
    CompletableFuture.runAsync(step, owner.thread).whenComplete(this::giveUpOn);
  }

  private void giveUpOn(Object unused, Throwable failure) {
    if (failure != null) {
      result.complete(stored); // the dispatcher reports a lasting fault in storage
    }
  }

  private long elapsed() {
    return owner.broker.clock().nanos() - startedAt;
  }

  private void beginBlock(Position last) {
    end = last;
    // In this order, since an entry is noted as sent before the cursor passes it.
    boolean passed =
        end == null || !snapshot.subscription().cursor().markDeletePosition().isBefore(end);
    LastMatches.Sent sent = owner.sentTo(reader);
    MessageId known = sent != null ? MessageId.later(best, sent.last()) : best;
    lastChunks
        .values()
        .removeIf(at -> end == null || (known != null && at.isBefore(known.position())));
    boolean isOver =
        known != null
            ? passed || !known.position().isBefore(end)
            : passed
                && (end == null || !looksBehindCursor || elapsed() > PATIENCE_BEHIND_CURSOR_NANOS);
    if (isOver && lastChunks.isEmpty()) {
      result.complete(known != null ? known : none());
      return;
    }
    first = next = end.plus(-Math.min(end.entry(), blockEntries - 1));
    blockEntries = Math.min(Window.MAX_ENTRIES, 4 * blockEntries);
    readOn();
  }

  /**
   * Every client takes the entry -1 for an empty topic. A compacted ledger may hold more, unseen.
   */
  private MessageId none() {
    return reader.readsCompacted()
        ? stored
        : new MessageId(new Position(stored.position().ledger(), -1), -1);
  }

  private void readOn() {
    if (end.isBefore(next)) {
      endBlock();
    } else if (ledgers == null
        || elapsed() > PATIENCE_NANOS
        || !snapshot.isCurrent()
        || lastChunks.size() > MAX_OPEN_MESSAGES) {
      result.complete(stored);
    } else {
      Position before = next;
      owner
          .evaluator
          .prepare(snapshot)
          .thenComposeAsync(this::read, owner.thread)
          .thenRunAsync(
              () -> {
                if (before.isBefore(next)) {
                  readOn();
                } else if (!result.isDone()) {
                  owner.broker.scheduler().after(RETRY_MILLIS, () -> soon(this::readOn));
                }
              },
              owner.thread)
          .whenComplete(this::giveUpOn);
    }
  }

  /** It makes no progress while the daemon, a schema or room for the read is lacking. */
  private CompletableFuture<Void> read(SubscriptionRules rules) {
    Semaphore windows = owner.topic.tenant.sweepWindows;
    if (rules != null && rules.isRefusedFor(reader)) {
      result.complete(stored);
    }
    if (rules == null || result.isDone() || !windows.tryAcquire()) {
      return CompletableFuture.completedFuture(null);
    }
    int entries =
        (int) Math.min(next.distanceTo(end) + 1, Window.maxEntries(rules.answers.rules.count()));
    return CompletableFuture.completedFuture(next)
        .thenCompose(
            from ->
                Range.use(
                    ledgers.read(from, entries, Window.MAX_BYTES),
                    owner.thread,
                    range -> judge(rules, range)))
        .whenComplete((done, failure) -> windows.release());
  }

  private CompletableFuture<Void> judge(SubscriptionRules rules, Range range) {
    EntryFrame[] frames = range.entries.stream().map(EntryFrame::of).toArray(EntryFrame[]::new);
    Window window = rules.answers.judgeAlone(range, frames);
    ConsumerRules own = rules.of(reader);
    return window.answers.thenAcceptAsync(
        answers -> {
          long now = owner.broker.clock().millis();
          boolean stand = rules.stand();
          for (int i = 0; stand && i < answers.length && window.isFinal(i, own); i++) {
            if (frames[i] != null && !owner.topic.topic.discards(frames[i], next)) {
              note(frames[i], answers[i], own, now);
            }
            next = next.plus(1);
          }
        },
        owner.thread);
  }

  private void note(EntryFrame frame, Answer answer, ConsumerRules rules, long nowMillis) {
    int index = LastMatches.lastIndexIn(frame, answer, rules, nowMillis);
    if (!frame.isChunk()) {
      best =
          index != LastMatches.NO_MATCH ? MessageId.later(best, new MessageId(next, index)) : best;
      return;
    }
    if (!frame.isLaterChunk()) {
      firstChunks.put(frame.chunkedMessage(), index != LastMatches.NO_MATCH || frame.hasLongName());
    }
    if (frame.isLastChunk()) {
      lastChunks.putIfAbsent(frame.chunkedMessage(), next);
    }
  }

  private void endBlock() {
    firstChunks.forEach(
        (message, isWanted) -> {
          Position last = lastChunks.remove(message);
          best =
              isWanted && last != null
                  ? MessageId.later(best, new MessageId(last, LastMatches.CHUNKED))
                  : best;
        });
    firstChunks.clear();
    beginBlock(ledgers.lastUpTo(first.plus(-1)));
  }
}
