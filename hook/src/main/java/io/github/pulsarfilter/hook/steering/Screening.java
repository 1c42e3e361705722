package io.github.pulsarfilter.hook.steering;

import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.Evaluator;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.TopicAnswers.Cost;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules.Outcome;
import io.github.pulsarfilter.hook.model.Position;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * Judges parked entries again in bulk, when the consumers or the selectors have changed. So the
 * dispatcher, which reads each entry singly, replays only those that may now go somewhere.
 */
public final class Screening {
  /** Fewer than these are simply replayed. */
  private static final int LEAST_ENTRIES = 16;

  private final Ledgers ledgers; // null if the topic cannot be read ahead
  private final Semaphore windows;
  private final Evaluator evaluator;
  private final Executor thread;

  public Screening(TopicEvaluation topic, Evaluator evaluator, Executor thread) {
    this.ledgers = topic.ledgers;
    this.windows = topic.tenant.sweepWindows;
    this.evaluator = evaluator;
    this.thread = thread;
  }

  /** The answers for consecutive entries, or for the first of those that were asked for. */
  record Screened(SubscriptionRules rules, Window window) {
    /** Returns null unless the entry would only be parked again, with no consumer to wait for. */
    Judged ifUnwanted(Position position, long nowMillis) {
      int index = window.indexOf(position);
      Answer answer = window.answers.join()[index];
      if (!isUnwanted(answer) || window.chunks.get(index)) {
        return null;
      }
      long[] pending =
          answer.size > 1 ? rules.snapshot.subscription().cursor().ackSet(position) : null;
      Judged judged = new Judged(rules, answer, nowMillis, pending, Cost.SHARE);
      return judged.outcomeFor(rules.of(null)) == Outcome.DELIVER ? judged : null;
    }

    boolean isUnwanted(Answer answer) {
      return answer.isJudged() && !answer.lacksSchema() && rules.candidatesFor(answer).isEmpty();
    }
  }

  /** The positions are in order and in one ledger. Gives null if they are to be replayed. */
  CompletableFuture<Screened> screen(SubscriptionSnapshot snapshot, List<Position> positions) {
    Position first = positions.get(0);
    int entries = (int) first.distanceTo(positions.get(positions.size() - 1)) + 1;
    if (ledgers == null
        || positions.size() < Math.max(LEAST_ENTRIES, entries / Range.SINGLE_READ_COST)
        || snapshot.subscription().dispatcher().throttlesDrops()
        || !windows.tryAcquire()) {
      return CompletableFuture.completedFuture(null);
    }
    return CompletableFuture.completedFuture(snapshot)
        .thenCompose(evaluator::prepare)
        .thenComposeAsync(rules -> readAndJudge(rules, first, entries), thread)
        .whenComplete((screened, failure) -> windows.release())
        .exceptionally(failure -> null); // a replay reports any lasting fault
  }

  private CompletableFuture<Screened> readAndJudge(
      SubscriptionRules rules, Position first, int entries) {
    CompletableFuture<Range> read =
        rules != null && rules.allowSweeping() && rules.allLeaveTheirMisses()
            ? ledgers.read(
                first,
                Math.min(entries, Window.maxEntries(rules.answers.rules.count())),
                Window.MAX_BYTES)
            : null;
    return Range.use(
        read, thread, range -> whenCached(new Screened(rules, rules.answers.judge(range)), range));
  }

  private CompletableFuture<Screened> whenCached(Screened screened, Range range) {
    return screened.window.answers.thenApplyAsync(
        answers -> {
          ledgers.cache(range, i -> !screened.isUnwanted(answers[i]));
          return screened;
        },
        thread);
  }
}
