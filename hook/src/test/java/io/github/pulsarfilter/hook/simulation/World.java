package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The simulation's time and threads. Everything runs on one real thread, in an order that follows
 * from the seed. Where the plugin waits, or could be preempted, other threads' tasks run inside
 * that call.
 */
final class World implements Clock, Scheduler {
  static final long MILLI = 1_000_000;

  /** The fault that a schedule plants. Any other that the plugin logs is a failure. */
  static final class Planted extends Error {
    private static final long serialVersionUID = 1;

    Planted() {
      super("planted", null, false, false);
    }
  }

  /** A dispatcher's monitor. */
  static final class Monitor {
    SimThread holder;
    Runnable onEntry = () -> {};
  }

  private record Task(long due, Monitor monitor, Runnable body) {}

  private record Timer(long due, long serial, Runnable post) {}

  /** Runs its tasks in order. */
  final class SimThread implements Executor {
    private final boolean entersPlugin;
    private final Deque<Task> tasks = new ArrayDeque<>();
    private boolean running;
    long busyUntil;

    SimThread(boolean entersPlugin) {
      this.entersPlugin = entersPlugin;
      threads.add(this);
    }

    @Override
    public void execute(Runnable body) {
      execute(null, body);
    }

    void execute(Monitor monitor, Runnable body) {
      long latency =
          random.nextInt(40) == 0 ? random.nextLong(60 * MILLI) : random.nextLong(MILLI / 2);
      tasks.add(new Task(now + latency, monitor, body));
    }

    void after(long millis, Monitor monitor, Runnable body) {
      timers.add(new Timer(now + millis * MILLI, serial++, () -> execute(monitor, body)));
    }

    private long nextDue() {
      Task task = tasks.peek();
      return task == null || running || (task.monitor != null && task.monitor.holder != null)
          ? Long.MAX_VALUE
          : Math.max(task.due, busyUntil);
    }
  }

  private final List<SimThread> threads = new ArrayList<>();
  private final Queue<Timer> timers =
      new PriorityQueue<>(Comparator.comparingLong(Timer::due).thenComparingLong(Timer::serial));
  private long serial;
  private int depth;
  private boolean holdsMonitor; // the outermost task

  final SimThread upkeep = new SimThread(true);
  final SimThread sweep = new SimThread(true);
  final SimThread backlogs = new SimThread(true);
  final SimThread ledger = new SimThread(true);
  final SimThread metadataStore = new SimThread(true);
  final SimThread brokerPool = new SimThread(false);
  final SimThread clients = new SimThread(false);

  SplittableRandom random;
  long now;
  SimThread current;
  Runnable afterEachStep = () -> {};

  /**
   * The first thing that went wrong, or null. It is not thrown, since the plugin would catch it.
   */
  String failure;

  /** Null unless a trace is wanted. */
  final List<String> trace;

  /** The broker call of a filter call that is to throw, counted from now; or 0. */
  int faultIn;

  /** From this time on, the plugin's own threads are often descheduled. */
  long crowdedFrom = Long.MAX_VALUE;

  /**
   * A write has failed or the machine has slept, so that the plugin may say that it cannot store.
   */
  boolean storingMayFail;

  boolean filtering;
  boolean faulted;

  World(long seed, boolean traced) {
    random = new SplittableRandom(seed);
    trace = traced ? new ArrayList<>() : null;
  }

  void trace(Supplier<String> line) {
    if (trace != null && failure == null) {
      trace.add("%9.3f s  %s".formatted(now / 1e9, line.get()));
    }
  }

  void require(boolean holds, Supplier<String> otherwise) {
    if (!holds && failure == null) {
      failure = otherwise.get();
    }
  }

  boolean chance(int oneIn) {
    return random.nextInt(oneIn) == 0;
  }

  void mayFault() {
    if (filtering && faultIn > 0 && --faultIn == 0) {
      trace(() -> "a fault is thrown in the filter");
      faulted = true;
      throw new Planted();
    }
  }

  /** A point at which clients and operators may act, whatever locks the plugin holds. */
  void mayInterleave() {
    if (depth < 3 && chance(16)) {
      step(now + MILLI, false);
    }
  }

  /** A point at which the plugin's own threads, which hold no lock there, may be descheduled. */
  void mayDeschedule() {
    if (depth == 1
        && !holdsMonitor
        && (current == upkeep || current == sweep || current == backlogs)
        && chance(now >= crowdedFrom ? 2 : 30)) {
      runUntil(now + random.nextLong(100 * MILLI), () -> false);
    }
  }

  void runUntil(long deadline, BooleanSupplier done) {
    while (failure == null && !done.getAsBoolean()) {
      if (!step(deadline, true)) {
        now = Math.max(now, deadline);
        return;
      }
    }
  }

  /** Returns false if nothing is due by the deadline. */
  private boolean step(long deadline, boolean intoPlugin) {
    SimThread next = null;
    long due = Long.MAX_VALUE;
    for (SimThread thread : threads) {
      long its = intoPlugin || !thread.entersPlugin ? thread.nextDue() : Long.MAX_VALUE;
      if (its < due) {
        next = thread;
        due = its;
      }
    }
    if (!timers.isEmpty() && timers.peek().due <= Math.min(due, deadline)) {
      now = Math.max(now, timers.peek().due);
      timers.remove().post.run();
      return true;
    }
    if (due > deadline) {
      return false;
    }
    now = Math.max(now, due);
    run(next, next.tasks.remove());
    if (depth == 0) {
      afterEachStep.run();
    }
    return true;
  }

  private void run(SimThread thread, Task task) {
    SimThread outer = current;
    boolean wasFiltering = filtering;
    boolean hadFaulted = faulted;
    current = thread;
    filtering = false;
    thread.running = true;
    holdsMonitor = ++depth == 1 ? task.monitor != null : holdsMonitor;
    if (task.monitor != null) {
      task.monitor.holder = thread;
      task.monitor.onEntry.run();
    }
    try {
      task.body.run();
    } catch (RuntimeException | Error fault) {
      unexpected(fault);
    }
    if (task.monitor != null) {
      task.monitor.holder = null;
    }
    depth--;
    thread.running = false;
    filtering = wasFiltering;
    faulted = hadFaulted;
    current = outer;
  }

  void unexpected(Throwable fault) {
    require(
        fault == null || fault instanceof Planted,
        () -> "no fault: " + fault + " at " + Stream.of(fault.getStackTrace()).limit(4).toList());
  }

  @Override
  public long nanos() {
    return now;
  }

  @Override
  public long millis() {
    return 1_000_000 + now / MILLI;
  }

  @Override
  public void await(CompletableFuture<?> future, long nanos) {
    runUntil(now + Math.max(0, nanos), future::isDone);
  }

  @Override
  public void after(long millis, Runnable task) {
    upkeep.after(millis, null, task);
  }

  @Override
  public void betweenReads(Subscription subscription, Runnable task) {
    SimDispatcher dispatcher = ((SimSubscription) subscription).dispatcher();
    dispatcher.thread.execute(dispatcher.monitor, task);
  }

  @Override
  public void betweenReads(Subscription subscription, Executor thread, Runnable task) {
    sweep.execute(((SimSubscription) subscription).dispatcher().monitor, task);
  }

  @Override
  public Executor sweepThread() {
    return sweep;
  }

  @Override
  public Executor backlogThread() {
    return backlogs;
  }
}
