package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/**
 * Shared and Key_Shared. A replay and a read of the cursor can be under way at once, and each is
 * sent in a later task. An entry leaves the replays only then, so it can be read twice.
 */
abstract class MultipleDispatcher extends SimDispatcher {
  final BitSet replays = new BitSet();
  private final Queue<Integer> due = new ArrayDeque<>();
  final Map<Integer, Integer> redeliveries = new HashMap<>();
  private boolean replayIsPending;
  private boolean pausedForHoles;
  private long backoffMillis = 1;
  boolean sending;

  MultipleDispatcher(SimSubscription subscription, World.SimThread thread) {
    super(subscription, thread);
  }

  /** Returns whether it offered any of them. */
  abstract boolean send(List<Integer> entries, boolean replayed);

  abstract boolean mayReplay(int index);

  List<SimConsumer> available() {
    return consumers.stream().filter(consumer -> consumer.permits > 0).toList();
  }

  @Override
  void readMore() {
    int most = Math.min(readSize, available().stream().mapToInt(SimConsumer::permits).sum());
    if (sending || replayIsPending || most == 0) {
      return;
    }
    replays.andNot(cursor.acknowledged);
    List<Integer> again = replays.stream().filter(this::mayReplay).limit(most).boxed().toList();
    int readInEpoch = epoch;
    if (!again.isEmpty()) {
      replayIsPending = true;
      world.ledger.execute(() -> complete(again, readInEpoch, true));
    } else if (!readIsPending && !pausedForHoles) {
      read(most);
    }
  }

  @Override
  void readComplete(List<Integer> entries, int readInEpoch) {
    complete(entries, readInEpoch, false);
  }

  private void complete(List<Integer> entries, int readInEpoch, boolean replayed) {
    Runnable send =
        () -> {
          if (!replayed) {
            reads.remove(entries);
          }
          boolean offered = readInEpoch != epoch || entries.isEmpty() || send(entries, replayed);
          sending = false;
          backoffMillis = offered ? 1 : Math.min(200, 2 * backoffMillis);
          if (offered) {
            readMore();
          } else {
            world.brokerPool.after(backoffMillis, monitor, this::readMore);
          }
        };
    world.brokerPool.execute(
        monitor,
        () -> {
          readIsPending &= replayed;
          replayIsPending &= !replayed;
          growReadSize();
          sending = true;
          thread.execute(monitor, send);
        });
  }

  void offer(List<Integer> entries, SimConsumer consumer, boolean replayed, boolean amongChunks) {
    if (replayed) {
      entries.forEach(replays::clear);
    }
    subscription.send(entries, consumer, amongChunks);
  }

  @Override
  void add(SimConsumer consumer) {
    if (consumers.isEmpty()) {
      replays.clear();
      rewind();
    }
    consumers.add(consumer);
  }

  @Override
  void remove(SimConsumer consumer) {
    consumers.remove(consumer);
    replays.or(consumer.pendingAcks);
    if (consumers.isEmpty()) {
      cancelWaitingRead();
      redeliveries.clear();
      replays.clear();
      epoch++;
    }
    wake();
  }

  /** An entry leaves its consumer at once, and is counted and replayed under the monitor. */
  @Override
  void nack(SimConsumer consumer, List<Integer> indexes) {
    world.clients.execute(
        () -> {
          for (int index : indexes) {
            if (consumer.isConnected() && consumer.pendingAcks.get(index)) {
              world.trace(() -> consumer + " hands back #" + index);
              consumer.pendingAcks.clear(index);
              redeliver(index, 0);
            }
          }
        });
  }

  @Override
  void reschedule(int index) {
    if (index >= 0) {
      redeliver(index, Setup.RESCHEDULE_MILLIS);
    }
  }

  private void redeliver(int index, long afterMillis) {
    int askedInEpoch = epoch;
    due.add(index);
    world.brokerPool.after(
        afterMillis,
        monitor,
        () -> {
          due.remove(index);
          redeliveries.merge(index, askedInEpoch == epoch ? 1 : 0, Integer::sum);
          // After a rewind Pulsar would replay it out of turn, as it does for any filter.
          replays.set(index, replays.get(index) || index < cursor.read);
          wake();
        });
  }

  @Override
  void removeDue(BitSet entries) {
    super.removeDue(entries);
    entries.andNot(replays);
    due.forEach(entries::clear);
  }

  @Override
  void deleted(int index) {
    super.deleted(index);
    redeliveries.remove(index);
    boolean was = pausedForHoles;
    // With no filter, Pulsar could pause for good by itself.
    pausedForHoles =
        subscription.invariants.selector().kind() != Selector.Kind.NONE
            && cursor.pausesAtMaxHoles()
            && cursor.holes() > cursor.maxHoles();
    if (was && !pausedForHoles) {
      wake();
    }
  }

  @Override
  public void readToLastHole() {
    if (pausedForHoles && cursor.read < cursor.acknowledged.length() - 1) {
      pausedForHoles = false;
      wake();
    }
  }

  @Override
  public int redeliveries(Position position) {
    return redeliveries.getOrDefault(log.index(position), 0);
  }

  @Override
  public void putBack(Entry entry) {
    replay(entry.position());
  }

  @Override
  public boolean canReplay() {
    return true;
  }

  @Override
  public void replay(Position position) {
    world.mayFault();
    requireMonitor();
    replays.set(log.index(position));
  }

  @Override
  public boolean isWithAConsumer(Position position) {
    return consumers.stream().anyMatch(consumer -> consumer.pendingAcks.get(log.index(position)));
  }
}
