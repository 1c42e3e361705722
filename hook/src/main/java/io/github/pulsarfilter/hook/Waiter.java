package io.github.pulsarfilter.hook;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Waits for the daemon on behalf of one subscription. */
final class Waiter {
  private final Tenant tenant;
  private volatile CompletableFuture<?> overdue = CompletableFuture.completedFuture(null);

  Waiter(Tenant tenant) {
    this.tenant = tenant;
  }

  /** After a missed deadline the subscription asks nothing more until that answer has come. */
  void requireNotBehind() throws Undecided {
    if (!overdue.isDone()) {
      throw late(overdue);
    }
  }

  /**
   * Waits until the deadline of a request.
   *
   * @param mayPause the caller can put the entry back, so wait briefly and let it pause for the
   *     rest
   */
  <T> T await(Session session, CompletableFuture<T> answer, long sentAt, boolean mayPause)
      throws Undecided {
    long deadline = sentAt + tenant.link.timeoutNanos;
    try {
      if (!answer.isDone()) {
        requireNotBehind();
        long start = System.nanoTime();
        waitFor(answer, Math.min(tenant.waits.nanosLeft(start), (deadline - start) / 2));
        tenant.waits.charge(start, System.nanoTime());
      }
      if (!answer.isDone()) {
        tenant.link.suspect();
        if (mayPause && deadline - System.nanoTime() > 0) {
          throw Undecided.onItsWay(answer, deadline);
        }
        waitFor(answer, deadline - System.nanoTime());
      }
      if (answer.isDone()) {
        return answer.get();
      }
      overdue = answer;
      tenant.link.missedDeadline();
      throw late(answer);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Undecided("daemon_late", "the wait for the daemon was interrupted", () -> true);
    } catch (ExecutionException e) {
      throw session.whyEnded();
    }
  }

  private static void waitFor(CompletableFuture<?> answer, long nanos)
      throws InterruptedException, ExecutionException {
    long start = System.nanoTime();
    try {
      answer.get(nanos, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      // The caller looks whether it has come.
    } finally {
      Metrics.BLOCKED.inc((System.nanoTime() - start) / 1e9);
    }
  }

  private Undecided late(CompletableFuture<?> answer) {
    long millis = TimeUnit.NANOSECONDS.toMillis(tenant.link.timeoutNanos);
    return new Undecided(
        "daemon_late", "the daemon took over " + millis + " ms to answer", answer::isDone);
  }
}
