package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.pulsar.ReadsInFlight.Reservation;
import io.netty.buffer.ByteBuf;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.bookkeeper.client.api.ReadHandle;
import org.apache.bookkeeper.mledger.impl.ManagedLedgerImpl;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.apache.pulsar.broker.service.Topic;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;

/** A view of a persistent topic's managed ledger. */
final class PulsarLedgers implements Ledgers {
  private static final Member CURRENT =
      Member.field(ManagedLedgerImpl.class, "currentLedger", ReadHandle.class);
  private static final Member OPEN =
      Member.method(ManagedLedgerImpl.class, "getLedgerHandle", long.class);
  private static final Member LAST_READABLE =
      Member.method(PersistentTopic.class, "getMaxReadPosition");

  // The classes that these return differ between releases.
  private static final Member SUBSCRIPTIONS = Member.method(Topic.class, "getSubscriptions");
  private static final Member VALUES = Member.method(SUBSCRIPTIONS.type(), "values");

  private static final long READ_TIMEOUT_SECONDS = 10;

  /** What a sweep has cached for another subscription comes in shorter runs. */
  private static final int LEAST_CACHED_ENTRIES = 16;

  private final PersistentTopic topic;
  private final ManagedLedgerImpl ledgers;
  private final ServiceConfiguration broker;
  private final BookieReader bookies;

  PulsarLedgers(PersistentTopic topic) {
    this.topic = topic;
    this.ledgers = (ManagedLedgerImpl) topic.getManagedLedger();
    this.broker = topic.getBrokerService().getPulsar().getConfiguration();
    this.bookies = new BookieReader(ledgers, broker);
  }

  @Override
  public Position last() {
    // Without transactions, some releases set no limit on reading.
    Position readable = PulsarCursor.ours(LAST_READABLE.call(topic));
    Position stored = PulsarCursor.ours(topic.getLastPosition());
    return stored.isBefore(readable) ? stored : readable;
  }

  @Override
  public List<Subscription> subscriptions() {
    return subscriptionsOf(topic).stream().<Subscription>map(PulsarSubscription::new).toList();
  }

  static Collection<org.apache.pulsar.broker.service.Subscription> subscriptionsOf(Topic topic) {
    return VALUES.call(SUBSCRIPTIONS.call(topic));
  }

  @Override
  public Position firstFrom(Position position, Position last) {
    if (position.ledger() < last.ledger()) {
      for (Map.Entry<Long, ?> ledger :
          ledgers.getLedgersInfo().subMap(position.ledger(), last.ledger()).entrySet()) {
        long first = ledger.getKey() == position.ledger() ? position.entry() : 0;
        if (first < PulsarCursor.LedgerSizes.ENTRIES.<Long>call(ledger.getValue())) {
          return new Position(ledger.getKey(), first);
        }
      }
      position = new Position(last.ledger(), 0);
    }
    return last.isBefore(position) ? null : position;
  }

  @Override
  public Position lastUpTo(Position position) {
    if (position.entry() >= 0 && ledgers.getLedgersInfo().containsKey(position.ledger())) {
      return position;
    }
    for (Map.Entry<Long, ?> ledger :
        ledgers.getLedgersInfo().headMap(position.ledger(), false).descendingMap().entrySet()) {
      long entries = PulsarCursor.LedgerSizes.ENTRIES.<Long>call(ledger.getValue());
      if (entries > 0) {
        return new Position(ledger.getKey(), entries - 1);
      }
    }
    return null;
  }

  @Override
  public long countFrom(Position first, Position last) {
    Object ledger =
        first.ledger() < last.ledger() ? ledgers.getLedgersInfo().get(first.ledger()) : null;
    // One that has been trimmed meanwhile is passed in a step.
    long end =
        ledger != null
            ? PulsarCursor.LedgerSizes.ENTRIES.<Long>call(ledger)
            : first.ledger() < last.ledger() ? 0 : last.entry() + 1;
    return Math.max(1, end - first.entry());
  }

  @Override
  public CompletableFuture<Range> read(Position first, int maxEntries, long maxBytes) {
    return withinLimits(maxBytes, bytes -> readNow(first, maxEntries, bytes));
  }

  @Override
  public CompletableFuture<Range> readEach(List<Position> positions) {
    long usualEntry =
        Math.max(1, ledgers.getTotalSize() / Math.max(1, ledgers.getNumberOfEntries()));
    return withinLimits(
        usualEntry * positions.size(),
        bytes ->
            readEachNow(
                positions.subList(
                    0, (int) Math.min(positions.size(), Math.max(1, bytes / usualEntry)))));
  }

  private CompletableFuture<Range> readEachNow(List<Position> positions) {
    List<CompletableFuture<ByteBuf>> reads =
        positions.stream()
            .map(each -> CompletableFuture.completedFuture(each).thenCompose(this::readOne))
            .toList();
    return CompletableFuture.allOf(reads.toArray(CompletableFuture<?>[]::new))
        .handle(
            (done, failure) -> {
              Range range = new Range(positions);
              reads.stream()
                  .filter(read -> !read.isCompletedExceptionally())
                  .forEach(read -> range.add(read.join(), Long.MAX_VALUE));
              if (failure != null) {
                range.close();
                throw new CompletionException(failure);
              }
              return range;
            });
  }

  private CompletableFuture<ByteBuf> readOne(Position position) {
    ByteBuf kept = KeptEntries.take(position);
    ByteBuf cached = kept != null ? kept : cached(position);
    return cached != null
        ? CompletableFuture.completedFuture(cached)
        : handle(position.ledger())
            .thenCompose(handle -> handle.readAsync(position.entry(), position.entry()))
            .thenApply(read -> BookieReader.rangeOf(position, read).entries.get(0));
  }

  private CompletableFuture<Range> withinLimits(
      long maxBytes, Function<Long, CompletableFuture<Range>> read) {
    long limit = broker.getDispatcherMaxReadSizeBytes();
    Reservation room =
        ReadsInFlight.reserve(broker, ledgers, limit > 0 ? Math.min(maxBytes, limit) : maxBytes);
    if (room == null) {
      return null;
    }
    CompletableFuture<Range> result = new CompletableFuture<>();
    CompletableFuture.completedFuture(room.bytes())
        .thenCompose(read)
        .whenComplete(
            (range, failure) -> {
              if (failure != null) {
                room.release().run();
                result.completeExceptionally(failure);
              } else {
                range.onClose = room.release();
                if (!result.complete(range)) { // it came too late
                  range.close();
                }
              }
            });
    return result.orTimeout(READ_TIMEOUT_SECONDS, TimeUnit.SECONDS);
  }

  private CompletableFuture<Range> readNow(Position first, int maxEntries, long maxBytes) {
    Range cached = cachedRange(first, maxEntries, maxBytes);
    return cached != null
        ? CompletableFuture.completedFuture(cached)
        : handle(first.ledger())
            .thenCompose(handle -> bookies.read(handle, first, maxEntries, maxBytes));
  }

  /** Returns null if the cache holds too few to be worth a request of their own. */
  private Range cachedRange(Position first, int maxEntries, long maxBytes) {
    Range range = new Range(first, true);
    while (range.entries.size() < maxEntries) {
      ByteBuf entry = cached(range.end());
      if (entry == null && range.entries.size() < LEAST_CACHED_ENTRIES) {
        range.close();
        return null;
      }
      if (entry == null || !range.add(entry, maxBytes)) {
        break;
      }
    }
    return range;
  }

  @Override
  public void cache(Range range, IntPredicate indexes) {
    if (Probes.ENTRY_CACHE) {
      for (int i = 0; i < range.entries.size(); i++) {
        if (indexes.test(i) && !(range.cached && isCached(range.first.plus(i)))) {
          EntryCaches.insert(ledgers, range.positionAt(i), range.entries.get(i));
        }
      }
      EntryCaches.emptyIfClosed(ledgers);
    }
  }

  @Override
  public void expect(Range range, IntPredicate indexes) {
    IntStream.range(0, range.entries.size())
        .filter(indexes)
        .forEach(i -> KeptEntries.put(range.positionAt(i), range.entries.get(i)));
  }

  @Override
  public ByteBuf cached(Position position) {
    return Probes.ENTRY_CACHE ? EntryCaches.get(ledgers, position) : null;
  }

  @Override
  public boolean afterNextWrite(Runnable action) {
    if (Probes.ENTRY_CACHE) {
      ledgers.addWaitingEntryCallBack(action::run);
    }
    return Probes.ENTRY_CACHE;
  }

  private CompletableFuture<ReadHandle> handle(long ledger) {
    ReadHandle current = CURRENT.get(ledgers);
    if (current != null && ledger == current.getId()) {
      return CompletableFuture.completedFuture(current);
    }
    // Opening a ledger fences it, so it must be one that is no longer written.
    if (current == null
        || ledger > current.getId()
        || !ledgers.getLedgersInfo().containsKey(ledger)) {
      throw new IllegalStateException("ledger " + ledger + " is not a closed one of the topic");
    }
    return OPEN.call(ledgers, ledger);
  }
}
