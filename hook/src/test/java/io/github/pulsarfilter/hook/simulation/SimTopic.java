package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.model.Position;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The topic, from one load to the next unload. */
final class SimTopic implements Topic, Ledgers {
  final List<SimSubscription> subscriptions = new ArrayList<>();
  final int sizeAtLoad;
  boolean loaded = true;

  private final World world;
  private final Log log;
  private final int load;

  SimTopic(World world, Log log, int load) {
    this.world = world;
    this.log = log;
    this.load = load;
    this.sizeAtLoad = log.size();
  }

  @Override
  public int hashCode() {
    return load; // so that maps have the same order in each run
  }

  @Override
  public boolean equals(Object other) {
    return this == other;
  }

  @Override
  public String name() {
    return "persistent://a/b/c";
  }

  @Override
  public String tenant() {
    return "a";
  }

  @Override
  public boolean isPersistent() {
    return true;
  }

  @Override
  public boolean isPartition() {
    return false;
  }

  @Override
  public String schemaOwner() {
    return name();
  }

  @Override
  public Ledgers ledgers() {
    return this;
  }

  @Override
  public Subscription subscription(String name) {
    return subscriptions.stream().filter(each -> each.name().equals(name)).findAny().orElse(null);
  }

  @Override
  public boolean isAborted(UUID transaction, Position position) {
    throw new UnsupportedOperationException("no entry has a transaction");
  }

  @Override
  public boolean mayWriteProperties() {
    return loaded;
  }

  @Override
  public String property(String key) {
    return log.properties.getOrDefault(key, "");
  }

  @Override
  public CompletableFuture<Void> setProperty(String key, String value) {
    CompletableFuture<Void> stored = new CompletableFuture<>();
    world.metadataStore.after(
        world.chance(4) ? 100 : 2,
        null,
        () -> {
          if (!loaded || world.chance(30)) {
            world.storingMayFail = true;
            stored.completeExceptionally(new IOException("the metadata store is away"));
          } else {
            log.properties.put(key, value);
            stored.complete(null);
          }
        });
    return stored;
  }

  @Override
  public Position last() {
    return log.position(log.size() - 1);
  }

  @Override
  public Position firstFrom(Position position, Position last) {
    return log.index(position) <= log.index(last) ? log.position(log.index(position)) : null;
  }

  @Override
  public Position lastUpTo(Position position) {
    int index = log.index(position.plus(1)) - 1;
    return index >= 0 ? log.position(index) : null;
  }

  @Override
  public long countFrom(Position first, Position last) {
    return Math.min(log.index(last) + 1, log.index(first.plus(Integer.MAX_VALUE)))
        - log.index(first);
  }

  @Override
  public List<Subscription> subscriptions() {
    return List.copyOf(subscriptions);
  }

  @Override
  public CompletableFuture<Range> read(Position first, int maxEntries, long maxBytes) {
    return readLater(
        () -> {
          Range range = new Range(first, false);
          int most =
              world.chance(2) ? maxEntries : 1 + world.random.nextInt(Math.min(40, maxEntries));
          while (range.entries.size() < most && log.has(range.end())) {
            range.add(log.get(log.index(range.end())).data().retain(), maxBytes);
          }
          return range;
        });
  }

  @Override
  public CompletableFuture<Range> readEach(List<Position> positions) {
    return readLater(
        () -> {
          Range range = new Range(positions);
          positions.stream()
              .limit(world.chance(8) ? 1 : positions.size())
              .forEach(each -> range.add(log.get(log.index(each)).data().retain(), Long.MAX_VALUE));
          return range;
        });
  }

  private CompletableFuture<Range> readLater(Supplier<Range> range) {
    if (world.chance(20)) {
      return null;
    }
    CompletableFuture<Range> read = new CompletableFuture<>();
    world.ledger.execute(
        () -> {
          if (!loaded || world.chance(50)) {
            read.completeExceptionally(new IOException("the ledger cannot be read"));
          } else {
            read.complete(range.get());
          }
        });
    return read;
  }

  @Override
  public void cache(Range range, IntPredicate indexes) {
    IntStream.range(0, range.entries.size())
        .filter(indexes)
        .forEach(i -> log.cached.set(log.index(range.positionAt(i))));
  }

  @Override
  public void expect(Range range, IntPredicate indexes) {
    // Here a read costs the same either way.
  }

  @Override
  public ByteBuf cached(Position position) {
    return log.has(position) && log.cached.get(log.index(position))
        ? log.get(log.index(position)).data().retain()
        : null;
  }

  @Override
  public boolean afterNextWrite(Runnable action) {
    return log.afterNextWrite.add(action);
  }
}
