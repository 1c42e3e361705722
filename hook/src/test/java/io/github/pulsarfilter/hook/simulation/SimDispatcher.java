package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.Dispatcher;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.SharedQueue;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Verdict;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** What Pulsar's dispatchers have in common: a monitor, and one read of the cursor at a time. */
abstract class SimDispatcher implements Dispatcher {
  final World.Monitor monitor = new World.Monitor();
  final World.SimThread thread;
  final SimSubscription subscription;
  final World world;
  final Log log;
  final SimCursor cursor;
  final List<SimConsumer> consumers;

  /** The reads that have taken entries from the cursor, and have not been sent. */
  final List<List<Integer>> reads = new ArrayList<>();

  /** It moves on when the cursor is rewound. A read from before that is thrown away. */
  int epoch;

  int readSize;
  boolean readIsPending;
  private int waitingFor; // entries, if the pending read waits at the end of the log
  private final Runnable queueRead;

  SimDispatcher(SimSubscription subscription, World.SimThread thread) {
    this.subscription = subscription;
    this.thread = thread;
    this.world = subscription.world;
    this.log = subscription.log;
    this.cursor = subscription.cursor;
    this.consumers = subscription.consumers;
    this.readSize = subscription.setup.maxRead();
    this.queueRead =
        Scheduler.coalesced(task -> world.brokerPool.execute(monitor, task), this::readMore);
  }

  abstract void readMore();

  /** Runs under the monitor, when the read has ended. */
  abstract void readComplete(List<Integer> entries, int readInEpoch);

  abstract void add(SimConsumer consumer);

  abstract void remove(SimConsumer consumer);

  abstract void nack(SimConsumer consumer, List<Integer> indexes);

  /** The index is -1 for an entry that is blanked. */
  abstract void reschedule(int index);

  /** Takes out the entries that the broker will offer again by itself. */
  void removeDue(BitSet entries) {
    reads.forEach(read -> read.forEach(entries::clear));
    consumers.forEach(consumer -> entries.andNot(consumer.pendingAcks));
  }

  /** The view is null if the plugin has left the entry as it is. */
  void deliver(int index, SimConsumer consumer, BatchView view, int tag) {
    StoredEntry entry = log.get(index);
    int pending = cursor.pending(index);
    BitSet shown = BitSet.valueOf(new long[] {pending != 0 ? pending : entry.allMembers()});
    consumer.receive(
        entry,
        view != null ? view : BatchView.stored(entry.values().length, shown),
        tag,
        view != null);
  }

  void deleted(int index) {
    consumers.forEach(consumer -> consumer.pendingAcks.clear(index));
  }

  void rewind() {
    epoch++;
    cursor.rewind();
    subscription.invariants.rewound();
  }

  void requireMonitor() {
    world.require(
        isDispatching(),
        () ->
            "no side effects: the plugin changed "
                + subscription.name()
                + " without the dispatcher's monitor");
  }

  void read(int most) {
    readIsPending = true;
    waitingFor = most;
    written();
  }

  /** Starts the read that is waiting, if the log has anything for it. */
  void written() {
    if (waitingFor == 0 || cursor.hasReadAll()) {
      return;
    }
    int most = waitingFor;
    int readInEpoch = epoch;
    waitingFor = 0;
    world.ledger.execute(
        () -> {
          List<Integer> entries = readInEpoch == epoch ? cursor.take(most) : List.of();
          reads.add(entries);
          readComplete(entries, readInEpoch);
        });
  }

  void cancelWaitingRead() {
    readIsPending &= waitingFor == 0;
    waitingFor = 0;
  }

  void growReadSize() {
    readSize = Math.min(2 * readSize, subscription.setup.maxRead());
  }

  @Override
  public boolean isDispatching() {
    return monitor.holder != null && monitor.holder == world.current;
  }

  @Override
  public boolean canPutBack() {
    return true;
  }

  public int redeliveries(Position position) {
    return 0;
  }

  @Override
  public SharedQueue queue() {
    return null;
  }

  @Override
  public boolean stopReading(boolean filtering) {
    return true;
  }

  @Override
  public boolean limitNextRead(int entries) {
    readSize = Math.max(1, Math.min(entries, subscription.setup.maxRead()));
    return true;
  }

  @Override
  public void wake() {
    queueRead.run();
  }

  @Override
  public void count(Verdict verdict, long messages) {
    world.mayFault();
  }

  @Override
  public boolean throttlesDrops() {
    return false;
  }

  @Override
  public boolean keepsNewcomersWaiting() {
    return false;
  }

  @Override
  public boolean mayNeglectReplays() {
    return false;
  }

  @Override
  public void resumeReplays() {
    throw new UnsupportedOperationException("it neglects none");
  }
}
