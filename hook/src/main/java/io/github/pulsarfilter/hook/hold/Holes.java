package io.github.pulsarfilter.hook.hold;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import java.util.function.IntSupplier;

/**
 * Keeps the holes that the dispatcher's drops leave in a cursor well under what Pulsar persists. An
 * operator can have Pulsar read no more past that limit.
 */
public final class Holes {
  private final Subscription subscription;
  private final IntSupplier awaitingChunks;

  // The cursor learns of a read's rejections only at its end, and is slow to count its holes.
  private Position lastRejected = Position.START;
  private int inCursor;
  private int inThisRead;

  /** The last argument counts what consumers have been sent and cannot yet acknowledge. */
  public Holes(Subscription subscription, IntSupplier awaitingChunks) {
    this.awaitingChunks = awaitingChunks;
    this.subscription = subscription;
  }

  /** Returns why an entry must wait before it is rejected, or null. */
  public Undecided obstacleTo(Position position) {
    Cursor cursor = subscription.cursor();
    if (!cursor.pausesAtMaxHoles() || position.equals(lastRejected.plus(1))) {
      return null;
    }
    if (cursor.isAcknowledged(lastRejected)) {
      inCursor = cursor.holes();
      inThisRead = 0;
    }
    return areTooMany(inCursor, inThisRead + 1)
        ? new Undecided(
            Reason.HOLES, "the cursor has too many holes", () -> !areTooMany(cursor.holes(), 1))
        : null;
  }

  public void rejecting(Position position) {
    inThisRead += position.equals(lastRejected.plus(1)) ? 0 : 1;
    lastRejected = position;
  }

  /** The broker acknowledges a marker by itself. */
  public void passingMarker() {
    inThisRead++;
  }

  /** Call when a read ends early, so that the holes are counted afresh. */
  public void paused() {
    lastRejected = Position.START;
  }

  /** Gives the cursor's holes as a part of those that Pulsar persists. It takes a step for each. */
  public double ratio() {
    Cursor cursor = subscription.cursor();
    return (double) cursor.holes() / Math.max(1, cursor.maxHoles());
  }

  /** Waiting helps only if consumers hold a fair part. The rest are parked or delayed entries. */
  private boolean areTooMany(int counted, int more) {
    long limit = subscription.cursor().maxHoles();
    return counted + more > limit * 3 / 4
        && subscription.consumers().stream().mapToLong(Consumer::unacknowledged).sum()
                - awaitingChunks.getAsInt()
                + more
            > Math.max(1, limit / 8);
  }
}
