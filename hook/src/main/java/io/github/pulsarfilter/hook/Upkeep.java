package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Dispatchers;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.Subscription;

/** One thread for work outside the broker's own. It ends with the broker. */
final class Upkeep {
  private final PulsarService broker;
  private final ScheduledExecutorService timer;

  Upkeep(String threadName, PulsarService broker) {
    this.broker = broker;
    this.timer = Executors.newSingleThreadScheduledExecutor(Threads.named(threadName));
  }

  void every(long millis, Runnable task) {
    timer.scheduleWithFixedDelay(() -> run(task), 0, millis, TimeUnit.MILLISECONDS);
  }

  void after(long millis, Runnable task) {
    try {
      timer.schedule(() -> run(task), millis, TimeUnit.MILLISECONDS);
    } catch (RejectedExecutionException e) {
      // The broker is stopping.
    }
  }

  /** Runs a task soon, under a subscription's dispatcher's monitor and between two of its sends. */
  void betweenReads(Subscription subscription, Runnable task) {
    try {
      Dispatchers.threadOf(subscription, timer)
          .execute(() -> run(() -> Dispatchers.betweenReads(subscription, task)));
    } catch (RejectedExecutionException e) {
      // The broker is stopping.
    }
  }

  boolean brokerIsStopping() {
    return broker.getState() == PulsarService.State.Closing
        || broker.getState() == PulsarService.State.Closed;
  }

  private void run(Runnable task) {
    // A broker that is stopping closes our class loader.
    if (brokerIsStopping()) {
      timer.shutdownNow();
    } else {
      Threads.logFaults(task);
    }
  }
}
