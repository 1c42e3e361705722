package io.github.pulsarfilter.hook.pulsar;

import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;

/** Keeps one consumer's permits at what its client can take. */
final class FlowAccount {
  /** What its permits wait for, or null before the first. It belongs to the connection's thread. */
  CompletableFuture<Void> ready;

  /** Kept only once a filtered Reader has asked for a last id, and on that thread too. */
  boolean hasAcknowledged;

  private final boolean mayReturnForHidden;
  private int queueSize;
  private boolean returnsForHidden;
  private long hidden;
  private long owed;
  private long borrowed;

  /**
   * Go and C++ libraries return a permit for each member that an ack set hides, which would end
   * flow control. A later one may not, and would then run out of permits. So those are taken back
   * only once the consumer has had more than it first asked for.
   */
  FlowAccount(String clientVersion) {
    mayReturnForHidden = String.valueOf(clientVersion).matches("Pulsar.(Go|CPP).*");
  }

  /**
   * Notes messages that it was sent beyond what it was charged for, and members that were hidden.
   */
  synchronized void sent(int uncharged, int hiddenMembers) {
    owed += uncharged;
    hidden += mayReturnForHidden ? hiddenMembers : 0;
  }

  /**
   * Has the plugin take permits or give them back. They stay the consumer's, or else:
   *
   * <ol>
   *   <li>A hold takes its 900 permits, of 1,000.
   *   <li>It returns 500, most of them for hidden members. That looks like no surplus.
   *   <li>The hold ends, and it has 1,400.
   * </ol>
   */
  synchronized void borrow(int permits, Runnable fromTheBroker) {
    fromTheBroker.run();
    borrowed += permits;
  }

  /** Returns how many of the permits that the client sends are to count. */
  synchronized int flow(int permits, IntSupplier atTheBroker) {
    queueSize = queueSize == 0 ? permits : queueSize;
    returnsForHidden |=
        hidden > 0 && borrowed + atTheBroker.getAsInt() + permits - owed > queueSize;
    if (returnsForHidden) {
      owed += hidden;
      hidden = 0;
    }
    int repaid = (int) Math.min(owed, permits);
    owed -= repaid;
    return permits - repaid;
  }
}
