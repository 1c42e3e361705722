package io.github.pulsarfilter.hook.backlog;

import io.github.pulsarfilter.hook.backlog.Backlog.Version;
import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.evaluation.BacklogRules;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Judges one topic's entries for its subscriptions' records, a window at a time and each window for
 * all that need it. Its state belongs to the backlogs' thread.
 */
final class Recorder {
  private static final Logger LOG = LoggerFactory.getLogger(Recorder.class);

  /** The broker's limit on reads in flight has refused a window. */
  static final long NO_ROOM = -1;

  /** A window's answers, and what else a record needs of its entries. */
  private record Judged(BacklogRules rules, Window window, EntryFrame[] frames) {}

  final Topic topic;
  final Ledgers ledgers;
  final List<Backlog> backlogs = new CopyOnWriteArrayList<>();

  /** Null while it has had nothing to judge for some time. */
  volatile TopicEvaluation evaluation;

  boolean busy;
  long usedAt;

  private final Broker broker;
  private final Executor thread;
  private Object schemaState;
  private long windows;
  private boolean hasWarned;

  Recorder(Topic topic, Ledgers ledgers, Broker broker, Executor thread) {
    this.topic = topic;
    this.ledgers = ledgers;
    this.broker = broker;
    this.thread = thread;
  }

  boolean hasWork() {
    return backlogs.stream().anyMatch(each -> each.next != null);
  }

  /** Ends the records if the topic's schema has changed. Returns false while that is not known. */
  boolean followSchema() {
    Object state = broker.schemas().stateOf(topic.schemaOwner());
    if (state == null) {
      return false;
    }
    if (schemaState != null && !state.equals(schemaState)) {
      if (evaluation != null) {
        evaluation.schemaChanged(broker.schemas().nameOf(topic.schemaOwner()));
      }
      backlogs.forEach(Backlog::close);
    }
    schemaState = state;
    return true;
  }

  /**
   * Gives the bytes that it has read or {@link #NO_ROOM}, on the backlogs' thread. It does not
   * fail.
   */
  CompletableFuture<Long> judgeWindow() {
    // Those that are far apart take turns, and one waits for another that is just behind it.
    Backlog chosen =
        backlogs.stream()
            .filter(each -> each.next != null)
            .min(Comparator.comparingLong(each -> each.servedAt))
            .orElseThrow();
    List<Backlog> near =
        backlogs.stream()
            .filter(each -> each.next != null && isNear(each.next, chosen.next))
            .toList();
    Backlog behind = Collections.min(near, Comparator.comparing(each -> each.next));
    List<Version> versions = near.stream().map(Backlog::version).toList();
    List<Position> starts = near.stream().map(each -> each.next).toList();
    Position first = behind.next;
    long entries = Math.min(first.distanceTo(behind.limit) + 1, Window.maxEntries(near.size()));
    return CompletableFuture.completedFuture(versions.stream().map(Version::properties).toList())
        .thenCompose(properties -> BacklogRules.of(evaluation, properties))
        .thenComposeAsync(rules -> readAndJudge(rules, first, (int) entries), thread)
        .handleAsync(
            (judged, failure) -> {
              if (judged == null && failure == null) {
                return NO_ROOM;
              }
              windows++;
              // A deleted schema's numbers are given out again, maybe to entries of this window.
              boolean stands = judged != null && followSchema();
              for (int i = 0; i < near.size(); i++) {
                if (!stands) {
                  near.get(i).fail();
                } else if (near.get(i).version().writer() == versions.get(i).writer()) {
                  write(near.get(i), starts.get(i), judged, judged.rules.of(i));
                }
              }
              warnOf(failure);
              return judged != null ? IntStream.of(judged.window.lengths).asLongStream().sum() : 0;
            },
            thread)
        .exceptionally(
            fault -> {
              Threads.logFault(fault);
              near.forEach(Backlog::fail);
              return 0L;
            });
  }

  private static boolean isNear(Position one, Position other) {
    return one.ledger() == other.ledger() && Math.abs(one.distanceTo(other)) < Window.MAX_ENTRIES;
  }

  private void warnOf(Throwable failure) {
    if (failure != null
        && !hasWarned
        && backlogs.stream().anyMatch(each -> each.subscription.exists())) {
      LOG.info(
          "filterd: [{}] judging the backlog waits for now: {}",
          SubscriptionLog.printable(topic.name()),
          Objects.requireNonNullElse(failure.getCause(), failure).toString());
    }
    hasWarned = failure != null;
  }

  /** Gives null if the broker has no room for the read. */
  private CompletableFuture<Judged> readAndJudge(BacklogRules rules, Position first, int entries) {
    return Range.use(
        ledgers.read(first, entries, Window.MAX_BYTES), thread, range -> judge(rules, range));
  }

  private CompletableFuture<Judged> judge(BacklogRules rules, Range range) {
    EntryFrame[] frames = range.entries.stream().map(EntryFrame::of).toArray(EntryFrame[]::new);
    Window window = rules.judge(range, frames);
    Metrics.RECORDED.inc(window.count);
    return window.answers.thenApplyAsync(
        answers -> {
          if (Arrays.stream(answers).filter(each -> !each.isMissedByAll()).count()
                  * Range.SINGLE_READ_COST
              <= answers.length) {
            ledgers.expect(range, i -> !answers[i].isMissedByAll());
          }
          return new Judged(rules, window, frames);
        },
        thread);
  }

  private void write(Backlog backlog, Position start, Judged judged, ConsumerRules rules) {
    Window window = judged.window;
    if (!start.isBefore(window.end())) {
      return;
    }
    backlog.servedAt = windows;
    RecordWriter writer = backlog.version().writer();
    Answer[] answers = window.answers.join();
    long now = broker.clock().nanos();
    long messages = 0;
    long kept = 0;
    long judgedMessages = 0;
    int from = window.indexOf(start);
    int at = from;
    for (; rules != null && at < window.count && window.isFinal(at, rules); at++) {
      EntryFrame frame = judged.frames[at];
      Position position = window.first.plus(at);
      Answer answer = frame != null && topic.discards(frame, position) ? null : answers[at];
      if (!writer.write(position, frame, window.lengths[at], answer, rules, now)) {
        break;
      }
      messages += Math.max(1, answers[at].size);
      if (answer != null && answer.isJudged()) {
        kept += rules.kept(answer);
        judgedMessages += answer.size;
      }
    }
    if (at == from) {
      backlog.fail();
      return;
    }
    backlog.health.recorded(kept, judgedMessages - kept);
    writer.record.missesAreFinal = rules.subscription.getMissesAreFinal();
    backlog.messagesPerEntry = (messages + at - from - 1) / (at - from);
    backlog.advance();
  }
}
