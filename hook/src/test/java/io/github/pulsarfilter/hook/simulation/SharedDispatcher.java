package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.broker.SharedQueue;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Shared, with Pulsar 4.0's way with chunks as far as the plugin can provoke it. */
final class SharedDispatcher extends MultipleDispatcher implements SharedQueue {
  private static final int SLICE = 4;

  /** By the index of the first chunk. A consumer that leaves stays here. */
  private final Map<Integer, SimConsumer> chunksTo = new TreeMap<>();

  SharedDispatcher(SimSubscription subscription, World.SimThread thread) {
    super(subscription, thread);
  }

  @Override
  boolean mayReplay(int index) {
    return true;
  }

  private SimConsumer next(List<SimConsumer> among) {
    return among.isEmpty() ? null : among.get(world.random.nextInt(among.size()));
  }

  @Override
  boolean send(List<Integer> entries, boolean replayed) {
    if (entries.stream().anyMatch(index -> log.get(index).chunks() != null)) {
      return sendAmongChunks(entries, replayed);
    }
    int start = 0;
    for (SimConsumer consumer; start < entries.size() && (consumer = next(available())) != null; ) {
      int end = Math.min(entries.size(), start + Math.min(SLICE, consumer.permits));
      offer(entries.subList(start, end), consumer, replayed, false);
      start = end;
    }
    entries.subList(start, entries.size()).forEach(replays::set);
    return start > 0;
  }

  private boolean sendAmongChunks(List<Integer> entries, boolean replayed) {
    // Pulsar forgets such a read if it finds no permits. Here it does so only if the plugin has
    // them.
    if (!replayed
        && available().isEmpty()
        && consumers.stream().anyMatch(consumer -> consumer.lent < 0)) {
      world.trace(() -> "the dispatcher finds no permits, and forgets the read of " + entries);
      return false;
    }
    Map<SimConsumer, List<Integer>> shares = new LinkedHashMap<>();
    Predicate<SimConsumer> hasRoom =
        consumer ->
            !consumer.isConnected()
                || consumer.permits > shares.getOrDefault(consumer, List.of()).size();
    for (int index : entries) {
      SimConsumer consumer =
          assign(log.get(index), next(consumers.stream().filter(hasRoom).toList()));
      if (consumer == null || !hasRoom.test(consumer)) {
        replays.set(index);
        continue;
      }
      shares.computeIfAbsent(consumer, unused -> new ArrayList<>()).add(index);
      if (log.get(index).isLastChunk()) {
        chunksTo.remove(log.get(index).first());
      }
    }
    shares.forEach(
        (consumer, share) -> {
          int fits =
              consumer.isConnected()
                  ? Math.max(0, Math.min(consumer.permits, share.size()))
                  : share.size();
          share.subList(fits, share.size()).forEach(replays::set);
          offer(share.subList(0, fits), consumer, replayed, true);
        });
    return !shares.isEmpty();
  }

  /**
   * A later chunk whose message has no consumer is replayed for ever. Here that is so only while
   * the first is neither acknowledged nor with a consumer, since Pulsar gets into the rest by
   * itself.
   */
  private SimConsumer assign(StoredEntry entry, SimConsumer inTurn) {
    if (entry.chunks() == null || inTurn == null) {
      return inTurn;
    }
    int first = entry.first();
    SimConsumer holder =
        consumers.stream()
            .filter(consumer -> consumer.pendingAcks.get(first))
            .findAny()
            .orElse(null);
    SimConsumer fallback =
        holder == null && (!entry.isLaterChunk() || cursor.acknowledged.get(first))
            ? inTurn
            : holder;
    return chunksTo.computeIfAbsent(first, unused -> fallback);
  }

  @Override
  void deliver(int index, SimConsumer consumer, BatchView view, int tag) {
    if (consumer.isConnected()) {
      super.deliver(index, consumer, view, tag);
    } else { // Pulsar would forget it, as it does with no filter
      chunksTo.remove(log.get(index).first());
      replays.set(index);
    }
  }

  @Override
  public SharedQueue queue() {
    return this;
  }

  @Override
  public boolean stopReading(boolean filtering) {
    world.mayFault();
    requireMonitor();
    cancelWaitingRead();
    return !readIsPending && (filtering || !sending);
  }

  @Override
  public int roomOf(Consumer consumer) {
    world.mayFault();
    return Math.max(0, consumer.permits());
  }

  @Override
  public void handOver(Entry entry, Consumer consumer) {
    world.mayFault();
    requireMonitor();
    subscription.send(List.of(log.index(entry.position())), (SimConsumer) consumer, false);
  }

  @Override
  public boolean isBlocked() {
    return false;
  }

  @Override
  public long replaysWaiting() {
    return replays.cardinality();
  }

  @Override
  public void assignChunks(String uuid, Consumer consumer) {
    chunksTo.compute(Integer.parseInt(uuid.split(" ")[1]), (first, old) -> (SimConsumer) consumer);
  }

  @Override
  public void reassignChunks(UnaryOperator<Consumer> choice) {
    chunksTo.replaceAll((first, consumer) -> (SimConsumer) choice.apply(consumer));
  }

  @Override
  public void setRedeliveries(Position position, int count) {
    redeliveries.put(log.index(position), count);
  }
}
