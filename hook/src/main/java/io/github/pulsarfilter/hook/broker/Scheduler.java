package io.github.pulsarfilter.hook.broker;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/** The plugin's threads. A task's fault is logged, and ends nothing else. */
public interface Scheduler extends Executor {
  /** Runs a task on the scheduler's thread. */
  void after(long millis, Runnable task);

  /** Runs a task soon, under a subscription's dispatcher's monitor, and so between two reads. */
  void betweenReads(Subscription subscription, Runnable task);

  /** The same, on another thread than the dispatcher's own. */
  void betweenReads(Subscription subscription, Executor thread, Runnable task);

  /** Returns a single thread for one topic's sweep to stay on. */
  Executor sweepThread();

  /** Returns a new thread, for judging backlogs. */
  Executor backlogThread();

  @Override
  default void execute(Runnable task) {
    after(0, task);
  }

  /** Returns a trigger that queues the task, unless that is queued already. */
  static Runnable coalesced(Executor executor, Runnable task) {
    AtomicBoolean queued = new AtomicBoolean();
    Runnable turn =
        () -> {
          queued.set(false);
          task.run();
        };
    return () -> {
      if (queued.compareAndSet(false, true)) {
        executor.execute(turn);
      }
    };
  }
}
