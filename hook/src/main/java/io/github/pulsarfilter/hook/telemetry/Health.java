package io.github.pulsarfilter.hook.telemetry;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Counts.Count;
import io.github.pulsarfilter.hook.model.Undecided;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * The state of one subscription, as both "filterd status" and the dashboard show it. Any thread may
 * call, and its monitor is taken last of all.
 *
 * <p>It covers one partition. Where keys pick the partition, one can be dropping everything while
 * the command, which sums them up, says ok.
 */
public final class Health {
  /** Of several, the first is shown. In lower case they are the values of a label. */
  public enum State {
    DRY_RUN,
    HELD,
    PARKED,
    DROPPING_EVERYTHING,
    UNDECIDED,
    NOT_EXACT,
    OK
  }

  /**
   * A state, and why.
   *
   * @param reason a word by which the command picks a remedy
   */
  public record Finding(State state, String reason, String cause) {
    public static Finding of(State state, Undecided cause) {
      return new Finding(state, Metrics.label(cause.reason()), cause.message());
    }
  }

  /** The counts are of messages, lately. */
  public record Report(Finding finding, long selected, long missed) {}

  /** The reason of a state that a setting asks for. */
  public static final String CHOSEN = "chosen";

  /** What goes on is noted again and again, and has gaps while it is tried anew. */
  private static final long ONGOING_NANOS = TimeUnit.SECONDS.toNanos(2);

  private static final long LATELY_NANOS = TimeUnit.MINUTES.toNanos(5);

  /** So many misses, or so many matches that were to be expected, are no chance. */
  private static final int EVIDENCE = 10;

  private static final Finding OK = new Finding(State.OK, "", "");

  private record Noted(Finding finding, BooleanSupplier lasts) {}

  private final Clock clock;
  private final List<Counts> counts;
  private volatile Noted failure;
  private volatile Noted blocked;
  private volatile Noted parked;
  private volatile Noted doubt;
  private volatile Noted whole;

  // The monitor guards the rest, which starts afresh with each selector.
  private Share dispatched = new Share();
  private Share recorded = new Share();
  private long selectedAtSample;
  private long missedAtSample;
  private long selectedEver;
  private long judgedEver;
  private double shareAtLastMatch = 1;

  Health(Clock clock, List<Counts> counts) {
    this.clock = clock;
    this.counts = counts;
  }

  private Noted forNanos(long nanos, Finding finding) {
    long since = clock.nanos();
    return new Noted(finding, () -> clock.nanos() - since < nanos);
  }

  /** Call again for as long as it lasts. */
  public void held(Undecided cause) {
    failure = forNanos(ONGOING_NANOS, Finding.of(State.HELD, cause));
  }

  public void deliveredUnjudged(Undecided cause) {
    failure = forNanos(LATELY_NANOS, Finding.of(State.UNDECIDED, cause));
  }

  /** Ends the two above. */
  public void judged() {
    if (failure != null) {
      failure = null;
    }
  }

  /** One consumer of a queue gets nothing. */
  public void blocked(Undecided cause, BooleanSupplier lasts) {
    blocked = new Noted(Finding.of(State.HELD, cause), lasts);
  }

  /** Call in each tick. Entries that are being judged again may well be parked again. */
  public void parked(boolean unwanted, boolean beingJudged) {
    if (unwanted) {
      parked =
          new Noted(
              new Finding(State.PARKED, "unwanted", "no connected consumer selects some messages"),
              () -> true);
    } else if (!beingJudged) {
      parked = null;
    }
  }

  public void doubted(Undecided.Reason reason, String cause) {
    doubt = forNanos(LATELY_NANOS, new Finding(State.UNDECIDED, Metrics.label(reason), cause));
  }

  public void sentWhole(String reason, String cause) {
    whole = forNanos(LATELY_NANOS, new Finding(State.NOT_EXACT, reason, cause));
  }

  /** Counts messages that were judged ahead of any consumer. */
  public synchronized void recorded(long selected, long missed) {
    add(recorded, selected, missed);
  }

  /** Call before anything is judged by a new selector. */
  public synchronized void startAfresh() {
    sample();
    dispatched = new Share();
    recorded = new Share();
    selectedEver = judgedEver = 0;
    shareAtLastMatch = 1;
    failure = doubt = whole = null;
  }

  /** Call every second or so. */
  public synchronized void sample() {
    long selected = sum(Count.SELECTED);
    long missed = sum(Count.SELECTOR) + sum(Count.ABSENT);
    add(dispatched, selected - selectedAtSample, missed - missedAtSample);
    selectedAtSample = selected;
    missedAtSample = missed;
  }

  private long sum(Count count) {
    return counts.get(0).get(count) + counts.get(1).get(count);
  }

  private void add(Share share, long selected, long missed) {
    share.add(selected, missed, clock.nanos());
    selectedEver += selected;
    judgedEver += selected + missed;
    shareAtLastMatch = selected > 0 ? (double) selectedEver / judgedEver : shareAtLastMatch;
  }

  /** The last argument is what follows from the settings and the daemon's state. */
  public Report report(boolean hasConsumers, List<Finding> given) {
    List<Finding> noted =
        Stream.of(failure, blocked, hasConsumers ? parked : null, doubt, whole)
            .filter(each -> each != null && each.lasts.getAsBoolean())
            .map(Noted::finding)
            .toList();
    Report counted = count(hasConsumers);
    Finding first = counted.finding;
    for (Finding each : Stream.concat(noted.stream(), given.stream()).toList()) {
      first = each.state.compareTo(first.state) < 0 ? each : first;
    }
    return new Report(first, counted.selected, counted.missed);
  }

  /** Whether entries have lately gone to consumers for want of an answer, in place of waiting. */
  public boolean deliversUnjudged() {
    Noted last = failure;
    return last != null && last.finding.state == State.UNDECIDED && last.lasts.getAsBoolean();
  }

  private synchronized Report count(boolean hasConsumers) {
    sample();
    Share lately =
        (hasConsumers ? dispatched.isEmpty() : !recorded.isEmpty()) ? recorded : dispatched;
    if (lately.selected() > 0 || lately.missed() * shareAtLastMatch < EVIDENCE) {
      return new Report(OK, lately.selected(), lately.missed());
    }
    String cause = "none of the last " + lately.missed() + " messages matches";
    return new Report(new Finding(State.DROPPING_EVERYTHING, "misses", cause), 0, lately.missed());
  }
}
