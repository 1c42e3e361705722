package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.SubscriptionSnapshot;
import io.github.pulsarfilter.hook.daemon.Session;
import io.github.pulsarfilter.hook.evaluation.Evaluation.AcceptsAll;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Judged;
import io.github.pulsarfilter.hook.evaluation.Evaluation.Unanswered;
import io.github.pulsarfilter.hook.evaluation.TopicAnswers.Cost;
import io.github.pulsarfilter.hook.evaluation.TopicAnswers.PendingAnswer;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.ConsumerRules;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Gets one subscription's rules to the daemon, and its entries' answers back. Any thread may call.
 */
public final class Evaluator {
  private static final Evaluation ACCEPTS_ALL = new AcceptsAll();
  private static final int MAX_REQUESTS = 4;

  private record Kept(SubscriptionRules rules, Position position, PendingAnswer pending) {}

  private final TopicEvaluation topic;
  private final Tenant tenant;
  private final SubscriptionLog log;
  private final Waiter waiter;
  private volatile SubscriptionRules rules;

  /** For an entry that is about to be offered again, since no cache need hold its answer. */
  private volatile Kept kept;

  public Evaluator(TopicEvaluation topic, SubscriptionLog log) {
    this.topic = topic;
    this.tenant = topic.tenant;
    this.log = log;
    this.waiter = new Waiter(tenant);
  }

  /**
   * It waits until the deadline only where the entry cannot be put back.
   *
   * @param earlier an answer for the same entry, or null
   */
  public Evaluation evaluate(FilterCall call, Judged earlier) {
    if (!call.snapshot().isFiltered(call.consumer())) {
      return ACCEPTS_ALL;
    }
    boolean mayPause = call.mayPause();
    Undecided away = tenant.link.obstacle(mayPause, topic.topic.isPersistent());
    Session session = away == null ? tenant.session() : null;
    if (away != null || session.hasEnded()) {
      return new Unanswered(away != null ? away : session.whyEnded());
    }
    SubscriptionRules current = rulesOf(call.snapshot());
    if (current == null) {
      current = new SubscriptionRules(call.snapshot(), topic.answersIn(session));
      Undecided late = current.awaitStatuses(waiter, mayPause);
      if (late != null) {
        return new Unanswered(late);
      }
      adopt(current);
    }
    ConsumerRules own = current.of(call.consumer());
    Undecided fault = current.obstacleTo(own, null);
    // On a queue, the answer may serve the other consumers.
    if (fault != null && !(call.maySteer() && current.serveSomeConsumer())) {
      return new Unanswered(fault);
    } else if (fault == null && own.acceptsEverything()) {
      return ACCEPTS_ALL;
    }

    return earlier != null && earlier.rules() == current ? earlier : judge(current, call, mayPause);
  }

  /**
   * Sends the rules before any entry needs them. It never waits, and gives null if the daemon is
   * away.
   */
  public CompletableFuture<SubscriptionRules> prepare(SubscriptionSnapshot snapshot) {
    if (!tenant.link.isAnswering()) {
      return CompletableFuture.completedFuture(null);
    }
    SubscriptionRules known = rulesOf(snapshot);
    return known != null
        ? CompletableFuture.completedFuture(known)
        : new SubscriptionRules(snapshot, topic.answersIn(tenant.session()))
            .whenAccepted(topic.broker.scheduler())
            .thenApply(sent -> Objects.requireNonNullElseGet(rulesOf(snapshot), () -> adopt(sent)));
  }

  /** Returns null if they must be sent. */
  private SubscriptionRules rulesOf(SubscriptionSnapshot snapshot) {
    SubscriptionRules current = rules;
    return current != null && current.snapshot == snapshot && !current.areSuperseded()
        ? current
        : null;
  }

  private SubscriptionRules adopt(SubscriptionRules current) {
    rules = current;
    warnOfMistakes(current);
    return current;
  }

  private void warnOfMistakes(SubscriptionRules current) {
    if (current.dropBesideDifferentRival()) {
      log.once(
          "drop",
          "consumers with different selectors use jms.selector.reject.action=drop, which deletes"
              + " the messages of any that is away; use reschedule");
    }
    String difference = current.of(null).subscription.getStarlightDiffers();
    if (!difference.isEmpty()
        && current.snapshot.consumers().stream()
            .map(Consumer::metadata)
            .anyMatch(Keys::isStarlights)) {
      log.ifNew(
          "dialect",
          "a Starlight consumer acknowledges the batch members that its own engine does not select,"
              + " and that could answer the subscription's selector differently; set"
              + " filterd.dialect=starlight, or change the selector: "
              + difference);
    }
    Map<String, String> properties = current.snapshot.properties();
    if (Keys.dryRunValues(properties).anyMatch(value -> !value.matches("(?i)true|false"))) {
      log.once("dry run", Keys.DRY_RUN + " is neither true nor false; this is a dry run");
    }
    properties.keySet().stream()
        .filter(Keys::isMiscased)
        .forEach(key -> log.once("key", key + " is ignored, since keys are case-sensitive"));
    if (Keys.statesSelector(properties) && !topic.topic.isPersistent()) {
      log.once(
          "non-persistent",
          "a subscription's selector applies only on a persistent topic; give it to the consumer");
    }
  }

  Evaluation judge(SubscriptionRules current, FilterCall call, boolean mayPause) {
    PendingAnswer first = takeKept(current, call);
    first = first != null ? first : current.answers.find(current, call, !waiter.isBehind());
    if (first == null) {
      return new Unanswered(waiter.late());
    }
    PendingAnswer pending = first;
    for (int requests = 1; ; requests++) {
      Undecided late =
          waiter.await(current.answers.session, pending.answer(), pending.sentAt(), mayPause);
      if (late != null) {
        if (call.isDispatch() && !pending.answer().isCompletedExceptionally()) {
          kept = new Kept(current, call.position(), pending);
        }
        return new Unanswered(late);
      }
      Answer answer = pending.answer().join();

      if (requests > 1 || !answer.crowdedOut) {
        // The schema can change between two steps. Past a few tries it is delivered undecided.
        if (requests > MAX_REQUESTS || !current.lackSchemaIn(answer)) {
          return judged(current, call, answer, first.cost());
        }
        late = current.answers.schemas.require(call.frame().schemaVersion(), mayPause, waiter);
        if (late != null) {
          return new Unanswered(late);
        }
      }
      pending = current.answers.askAlone(call);
    }
  }

  /** An answer that read the clock may outlast a pause for it, but no longer wait. */
  private PendingAnswer takeKept(SubscriptionRules current, FilterCall call) {
    Kept earlier = call.isDispatch() ? kept : null;
    if (earlier == null || earlier.rules != current || !earlier.position.equals(call.position())) {
      return null;
    }
    kept = null;
    boolean recent = tenant.clock.nanos() - earlier.pending.sentAt() < 2 * tenant.link.timeoutNanos;
    return current.areCacheable() || recent ? earlier.pending : null;
  }

  private Evaluation judged(SubscriptionRules current, FilterCall call, Answer answer, Cost cost) {
    if (!current.areLive()) {
      String message = "the rules were replaced while an entry was judged";
      return new Unanswered(new Undecided(Reason.DAEMON_LATE, message, () -> true));
    }
    boolean hasAckSet = call.frame().isBatched() && topic.topic.isPersistent();
    long[] pending = hasAckSet ? call.subscription().cursor().ackSet(call.position()) : null;
    return new Judged(current, answer, tenant.clock.millis(), pending, cost);
  }

  /** Keeps the rules in the daemon while no entry comes. */
  public void keepAlive() {
    SubscriptionRules current = rules;
    if (current != null) {
      current.keepAlive();
    }
  }
}
