package io.github.pulsarfilter.hook.sweep;

import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.evaluation.SubscriptionRules;
import io.github.pulsarfilter.hook.evaluation.Window;
import io.github.pulsarfilter.hook.matches.MatchRecord;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;

/**
 * One subscription's way through a sweep, under one set of rules. It is all that the sweep's thread
 * and the {@link SweepFollower} share.
 */
final class Run {
  final SubscriptionRules rules;
  final Runnable queueSettling;
  private final Supplier<MatchRecord> record;

  // The follower writes these.
  volatile Position unsettled;
  volatile Position offered = Position.START;

  /**
   * Whether the last window had too few drops to skip them, or the cursor no room for their holes.
   */
  volatile boolean readsEverything;

  /** The most permits that its consumers have had. */
  volatile long room;

  // The sweep's thread writes the rest.
  long lastRead;

  /** The last that was read by a plan, or null. No other run can use it. */
  Stretch planned;

  /** Sent and not settled, and so safe from eviction. Null once there is nothing more to do. */
  volatile List<Stretch> upcoming = List.of();

  /** The record is null while there is none whose misses are final. */
  Run(
      SubscriptionRules rules,
      Position unsettled,
      Supplier<MatchRecord> record,
      Runnable queueSettling) {
    this.record = record;
    this.rules = rules;
    this.unsettled = unsettled;
    this.queueSettling = queueSettling;
  }

  /** Finds the next stretches, and returns the position that should be read next, or null. */
  Position lookAhead(Ledgers ledgers, Position last) {
    List<Stretch> found = new ArrayList<>();
    Position unread = null;
    Position next = rules.stand() ? ledgers.firstFrom(unsettled, last) : null;
    while (next != null && found.size() < Sweep.WINDOWS_AHEAD) {
      Stretch stretch = stretchAt(next);
      if (stretch == null) {
        // The dispatcher does better on the last few.
        unread = next.distanceTo(last) >= SweepFollower.BACKLOG_TO_SAVE_CALLS / 2 ? next : null;
        break;
      }
      found.add(stretch);
      next = ledgers.firstFrom(stretch.end(), last);
    }
    upcoming = found.isEmpty() && unread == null ? null : found;
    if (found.isEmpty() ? unread == null : found.get(0).isAnswered()) {
      queueSettling.run();
    }
    return unread;
  }

  private Stretch stretchAt(Position position) {
    for (Stretch stretch : Objects.requireNonNullElse(upcoming, List.<Stretch>of())) {
      if (serves(stretch, position)) {
        return stretch;
      }
    }
    if (planned != null && serves(planned, position)) {
      return planned;
    }
    Window swept = rules.answers.sweptAt(position, rules);
    return swept != null ? new Stretch(swept, null) : null;
  }

  private boolean serves(Stretch stretch, Position position) {
    return stretch.serves(position, rules) && (stretch.plan() == null || !readsEverything);
  }

  /** Returns null if the entries from here on are to be swept. */
  Plan planAt(Position first, Ledgers ledgers, Position last) {
    MatchRecord known = rules.finalDrops() != null && !readsEverything ? record.get() : null;
    return known != null
        ? Plan.of(known, rules.snapshot.subscription().cursor(), ledgers, first, last, room)
        : null;
  }
}
