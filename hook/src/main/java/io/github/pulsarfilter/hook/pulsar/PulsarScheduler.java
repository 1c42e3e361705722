package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.Threads;
import io.prometheus.client.Gauge;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherMultipleConsumers;
import org.apache.pulsar.broker.service.persistent.PersistentDispatcherSingleActiveConsumer;

/** One thread for work outside the broker's own, and the sweeps' few. They end with the broker. */
public final class PulsarScheduler implements Scheduler {
  static final class DispatcherThreads {
    static final Member SHARED =
        Member.field(
            PersistentDispatcherMultipleConsumers.class, "dispatchMessagesThread", Executor.class);
    static final Member SINGLE =
        Member.either(() -> single("executor"), () -> single("topicExecutor"));

    private static Member single(String name) {
      return Member.field(PersistentDispatcherSingleActiveConsumer.class, name, Executor.class);
    }
  }

  private static final int SWEEP_THREADS =
      Math.max(1, Math.min(4, Runtime.getRuntime().availableProcessors() / 2));

  private final String name;
  private final BooleanSupplier brokerIsStopping;
  private final ScheduledExecutorService timer;
  private final Map<Integer, Executor> sweepThreads = new ConcurrentHashMap<>();
  private final AtomicInteger turn = new AtomicInteger();

  public PulsarScheduler(String name, BooleanSupplier brokerIsStopping) {
    this.name = name;
    this.brokerIsStopping = brokerIsStopping;
    this.timer = Executors.newSingleThreadScheduledExecutor(Threads.named("filterd-" + name));
  }

  /** Repeats a task whatever it throws. A metric shows when it last ran to its end. */
  public void every(long millis, Runnable task) {
    Gauge.Child lastTick = Metrics.LAST_TICK.labels(name);
    Runnable tick =
        () -> {
          task.run();
          lastTick.setToCurrentTime();
        };
    timer.scheduleWithFixedDelay(() -> run(tick), 0, millis, TimeUnit.MILLISECONDS);
  }

  @Override
  public void after(long millis, Runnable task) {
    submit(later -> timer.schedule(later, millis, TimeUnit.MILLISECONDS), task);
  }

  /**
   * On the dispatcher's own thread it follows the reads that have ended, and waits for no other.
   */
  @Override
  public void betweenReads(Subscription subscription, Runnable task) {
    Object dispatcher = ((PulsarSubscription) subscription).dispatcher().inner();
    Executor thread = timer;
    if (Probes.THREADS && DispatcherThreads.SHARED.isOf(dispatcher)) {
      thread = DispatcherThreads.SHARED.get(dispatcher);
    } else if (Probes.THREADS && DispatcherThreads.SINGLE.isOf(dispatcher)) {
      thread = DispatcherThreads.SINGLE.get(dispatcher);
    }
    betweenReads(subscription, thread, task);
  }

  @Override
  public void betweenReads(Subscription subscription, Executor thread, Runnable task) {
    PulsarSubscription own = (PulsarSubscription) subscription;
    submit(
        thread,
        () -> {
          synchronized (Objects.<Object>requireNonNullElse(own.dispatcher().inner(), task)) {
            task.run();
          }
        });
  }

  @Override
  public Executor sweepThread() {
    return sweepThreads.computeIfAbsent(
        Math.floorMod(turn.getAndIncrement(), SWEEP_THREADS),
        number -> Executors.newSingleThreadExecutor(Threads.named("filterd-sweep-" + number)));
  }

  @Override
  public Executor backlogThread() {
    Executor thread = Executors.newSingleThreadExecutor(Threads.named("filterd-backlog"));
    return task -> submit(thread, task);
  }

  private void submit(Executor thread, Runnable task) {
    try {
      thread.execute(() -> run(task));
    } catch (RejectedExecutionException e) {
      // The broker is stopping.
    }
  }

  private void run(Runnable task) {
    if (brokerIsStopping.getAsBoolean()) { // it closes our class loader
      timer.shutdownNow();
    } else {
      Threads.logFaults(task);
    }
  }
}
