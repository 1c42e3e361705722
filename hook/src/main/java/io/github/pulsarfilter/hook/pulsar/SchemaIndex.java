package io.github.pulsarfilter.hook.pulsar;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.schema.BookkeeperSchemaStorage;
import org.apache.pulsar.metadata.api.CacheGetResult;
import org.apache.pulsar.metadata.api.MetadataCache;
import org.apache.pulsar.metadata.api.Stat;

/**
 * The broker's own cache of which versions each schema has. A producer's schema goes through it
 * before the producer may send, so it is never behind a message that this broker stored, as a
 * notice can be. (A shadow topic's source may be on another broker, and then it too waits for the
 * notice.) Looking costs one read of a hash table.
 */
final class SchemaIndex<T> {
  static final String STORE_PATH = "/schemas/";

  private final MetadataCache<T> cache;

  SchemaIndex(MetadataCache<T> cache) {
    this.cache = cache;
  }

  /** Returns null if the broker keeps its schemas in some other way. */
  static SchemaIndex<?> of(PulsarService broker) {
    SchemaIndex<?>[] found = {null};
    Probes.passes(
        "checking a message that names no schema version against the broker's own schema cache",
        () ->
            found[0] =
                new SchemaIndex<>(
                    Member.field(
                            BookkeeperSchemaStorage.class, "locatorEntryCache", MetadataCache.class)
                        .<MetadataCache<?>>get(broker.getSchemaStorage())));
    return found[0];
  }

  /** One state of a schema's versions. As a condition, it holds until they change. */
  final class Stamp implements BooleanSupplier {
    private final String path;
    private final Stat stat; // null if there is no version

    private Stamp(String path, Stat stat) {
      this.path = path;
      this.stat = stat;
    }

    Optional<Stat> state() {
      return Optional.ofNullable(stat);
    }

    boolean isEmpty() {
      return stat == null;
    }

    @Override
    public boolean getAsBoolean() {
      CompletableFuture<Optional<CacheGetResult<T>>> now = cache.getWithStats(path);
      if (!now.isDone() || now.isCompletedExceptionally()) {
        return false;
      }
      Optional<CacheGetResult<T>> found = now.join();
      return found.isEmpty() ? isEmpty() : found.get().getStat().equals(stat);
    }
  }

  /** It is done at once if the broker has looked lately, as it does for every new producer. */
  CompletableFuture<Stamp> stamp(String name) {
    String path = STORE_PATH + name;
    return cache
        .getWithStats(path)
        .thenApply(found -> new Stamp(path, found.map(CacheGetResult::getStat).orElse(null)));
  }
}
