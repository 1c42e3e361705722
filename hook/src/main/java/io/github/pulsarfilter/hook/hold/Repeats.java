package io.github.pulsarfilter.hook.hold;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.model.Position;

/**
 * Recognises an entry that a Shared or Key_Shared dispatcher offers although it has been sent. The
 * dispatcher reads a replay twice if that ends together with another read, which is rare until
 * holds and parking make replays common.
 */
public final class Repeats {
  private final Broker broker;
  private Position furthest = Position.START;

  public Repeats(Broker broker) {
    this.broker = broker;
  }

  /** To ask each consumer costs much, so the caller says if the entry is known to be with none. */
  public boolean include(FilterCall call, boolean isWithNone) {
    // An aborted transaction has a batch sent again while its consumer still counts as having it.
    boolean mayBeDue = call.frame().isBatched() && broker.hasTransactions();
    // An acknowledgement takes the entry from its consumer and then marks the cursor, so we ask in
    // that order.
    return !furthest.isBefore(call.position())
        && call.dispatcher().canReplay()
        && ((!mayBeDue && !isWithNone && call.dispatcher().isWithAConsumer(call.position()))
            || call.subscription().cursor().isAcknowledged(call.position()));
  }

  public void offered(Position position) {
    furthest = furthest.max(position);
  }
}
