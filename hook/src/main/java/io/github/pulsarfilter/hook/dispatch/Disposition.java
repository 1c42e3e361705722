package io.github.pulsarfilter.hook.dispatch;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Verdict;
import java.util.List;

/** What becomes of an entry. {@link Decision} chooses one, and {@link Applier} carries it out. */
sealed interface Disposition {
  /** It goes to the consumer that was offered it. If it is mixed, others get their part later. */
  record Deliver(boolean mixed) implements Disposition {}

  /** It is counted as this, and delivered anyway, as in a dry run. */
  record DeliverAnyway(Verdict counted) implements Disposition {}

  /** It is acknowledged: at once, or if that is deferred, with its message's last chunk. */
  record Drop(boolean deferred) implements Disposition {}

  /** The broker offers it again after its delay, and counts a redelivery. */
  record Reschedule() implements Disposition {}

  /** It has no answer and does not wait for one, so it is accepted or rescheduled. */
  record Unjudged(Undecided cause, Verdict verdict) implements Disposition {}

  /** It is put back, and the subscription waits. */
  record Pause(Undecided cause) implements Disposition {}

  /** It goes to another consumer: the only eligible one, or the one whose turn it is. */
  record HandOver(Consumer to, boolean byTurn) implements Disposition {}

  /** It waits until an eligible consumer has room, or if there is none, until something changes. */
  record Park(List<Consumer> eligible) implements Disposition {}

  /** It joins the earlier chunks of its message, which are parked. */
  record ParkChunk() implements Disposition {}

  /** It is a chunk that is ahead of its first, or whose consumer has left. It is offered again. */
  record Replay() implements Disposition {}

  /** It has been dealt with already. */
  record Skip() implements Disposition {}

  /** Returns Pulsar's own verdict to this effect, or null if it has none. */
  default Verdict verdict() {
    if (this instanceof Deliver || this instanceof DeliverAnyway) {
      return Verdict.ACCEPT;
    }
    return this instanceof Drop
        ? Verdict.REJECT
        : this instanceof Reschedule ? Verdict.RESCHEDULE : null;
  }
}
