package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.AckSets;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Cursor.Hole;
import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A subscription's cursor. What it has acknowledged outlasts an unload. */
final class SimCursor implements Cursor, AckSets {
  final BitSet acknowledged = new BitSet();
  final Map<Integer, Integer> ackSets = new HashMap<>();
  int read;

  private final SimSubscription subscription;
  private final World world;
  private final Log log;
  private final Setup setup;

  SimCursor(SimSubscription subscription) {
    this.subscription = subscription;
    this.world = subscription.world;
    this.log = subscription.log;
    this.setup = subscription.setup;
  }

  /** Returns a bitmap of an entry's members that are not acknowledged. */
  int pending(int index) {
    return acknowledged.get(index) ? 0 : ackSets.getOrDefault(index, log.get(index).allMembers());
  }

  void delete(int index, int members) {
    int rest = pending(index) & ~members;
    if (rest == 0) {
      acknowledged.set(index);
      ackSets.remove(index);
      read = Math.max(read, acknowledged.nextClearBit(0));
      subscription.dispatcher().deleted(index);
    } else if (setup.keepsAckSets() && rest != log.get(index).allMembers()) {
      ackSets.put(index, rest);
    }
  }

  void rewind() {
    read = acknowledged.nextClearBit(0);
  }

  void reset(int index) {
    acknowledged.clear();
    acknowledged.set(0, index);
    ackSets.clear();
    read = index;
  }

  /** Moves on past so many entries that are not acknowledged. */
  List<Integer> take(int most) {
    List<Integer> taken = new ArrayList<>();
    while (taken.size() < most && !hasReadAll()) {
      if (!acknowledged.get(read++)) {
        taken.add(read - 1);
      }
    }
    return taken;
  }

  @Override
  public boolean isDurable() {
    return true;
  }

  @Override
  public boolean isSameAs(Cursor other) {
    return this == other;
  }

  @Override
  public Position readPosition() {
    return log.position(read);
  }

  @Override
  public Position markDeletePosition() {
    return log.position(acknowledged.nextClearBit(0) - 1);
  }

  @Override
  public Position lastStored() {
    return log.position(log.size() - 1);
  }

  @Override
  public Position lastBeforeLoad() {
    return log.position(subscription.topic.sizeAtLoad - 1);
  }

  @Override
  public boolean hasReadAll() {
    return read >= log.size();
  }

  @Override
  public boolean isAcknowledged(Position position) {
    world.mayFault();
    return log.index(position) < 0 || acknowledged.get(log.index(position));
  }

  @Override
  public long[] ackSet(Position position) {
    world.mayFault();
    world.mayInterleave();
    Integer set = ackSets.get(log.index(position));
    return set != null ? new long[] {set} : null;
  }

  @Override
  public int holes() {
    int holes = 0;
    for (int at = acknowledged.nextSetBit(acknowledged.nextClearBit(0));
        at >= 0;
        at = acknowledged.nextSetBit(acknowledged.nextClearBit(at))) {
      holes++;
    }
    return holes;
  }

  @Override
  public List<Hole> listHoles() {
    List<Hole> holes = new ArrayList<>();
    for (int at = acknowledged.nextSetBit(acknowledged.nextClearBit(0));
        at >= 0;
        at = acknowledged.nextSetBit(acknowledged.nextClearBit(at))) {
      holes.add(new Hole(log.position(at - 1), log.position(acknowledged.nextClearBit(at) - 1)));
    }
    return holes;
  }

  @Override
  public List<Position> partlyAcknowledged() {
    return ackSets.keySet().stream().map(log::position).toList();
  }

  @Override
  public int maxHoles() {
    return setup.maxHoles();
  }

  @Override
  public boolean pausesAtMaxHoles() {
    return setup.pausesAtMaxHoles() && subscription.type().acksIndividually();
  }

  @Override
  public List<Rejection> acknowledge(List<Rejection> rejections) {
    List<Rejection> open = new ArrayList<>();
    List<Integer> indexes = new ArrayList<>();
    for (Rejection run : rejections) {
      for (Position at = run.first(); at.isBefore(run.end()); at = at.plus(1)) {
        world.require(log.has(at), () -> "only misses are dropped: " + run + " is not stored");
        if (!acknowledged.get(log.index(at))) {
          Rejection.append(open, run.part(at, at.plus(1)));
          indexes.add(log.index(at));
        }
      }
    }
    subscription.dropAll(indexes, index -> subscription.drop(index, -1));
    return open;
  }

  @Override
  public void keepOnly(Position position, BitSet members) {
    subscription.drop(log.index(position), ~StoredEntry.bitmap(members));
  }

  @Override
  public void enable() {
    // The setup says whether they are kept.
  }

  @Override
  public boolean areTooMany() {
    return false;
  }
}
