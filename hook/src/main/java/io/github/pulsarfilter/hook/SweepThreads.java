package io.github.pulsarfilter.hook;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** What the sweeps of all topics share: a few threads, and bounds on the entries in hand. */
final class SweepThreads {
  private static final int MAX_WINDOWS = 24;
  private static final int MAX_ARRIVED_BYTES = 8 << 20;

  final Semaphore windows = new Semaphore(MAX_WINDOWS);
  final Semaphore arrivedBytes = new Semaphore(MAX_ARRIVED_BYTES);
  private final List<Executor> threads = new ArrayList<>();
  private final AtomicInteger turn = new AtomicInteger();

  SweepThreads() {
    int count = Math.max(1, Math.min(4, Runtime.getRuntime().availableProcessors() / 2));
    for (int i = 0; i < count; i++) {
      threads.add(Executors.newSingleThreadExecutor(Threads.named("filterd-sweep-" + i)));
    }
  }

  /** Returns a single thread for one topic's sweep to stay on. */
  Executor next() {
    return threads.get(Math.floorMod(turn.getAndIncrement(), threads.size()));
  }
}
