package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.SchemaRegistry;
import io.github.pulsarfilter.hook.broker.SchemaRegistry.Fetched;
import io.github.pulsarfilter.hook.broker.SchemaRegistry.Stored;
import io.github.pulsarfilter.hook.model.EntryFrame;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.schema.SchemaRegistry.SchemaAndMetadata;
import org.apache.pulsar.broker.service.schema.exceptions.SchemaException;
import org.apache.pulsar.common.naming.TopicName;
import org.apache.pulsar.common.protocol.schema.SchemaVersion;
import org.apache.pulsar.metadata.api.Notification;

/** The broker's own schema registry, which asks for no credentials. */
public final class PulsarSchemas implements SchemaRegistry {
  private static final long FETCH_TIMEOUT_SECONDS = 30;

  /** Bound the earlier versions that go with a schema. */
  private static final int MAX_EARLIER = 16;

  private static final int MAX_EARLIER_BYTES = 1 << 20;

  private final PulsarService broker;
  private final SchemaIndex<?> index; // null if the broker differs
  private final SchemaTraces traces;

  public PulsarSchemas(PulsarService broker) {
    this.broker = broker;
    this.index = SchemaIndex.of(broker);
    this.traces = new SchemaTraces(broker);
  }

  @Override
  public String nameOf(String topic) {
    return TopicName.get(TopicName.get(topic).getPartitionedTopicName()).getSchemaName();
  }

  /** Reports the name of each schema that any broker adds to or deletes. It must not block. */
  public void watch(Consumer<String> changed) {
    Consumer<Notification> listener =
        change -> {
          if (change.getPath().startsWith(SchemaIndex.STORE_PATH)) {
            String name = change.getPath().substring(SchemaIndex.STORE_PATH.length());
            traces.saw(name);
            changed.accept(name);
          }
        };
    Probes.passes(
        "noticing at once that a schema is deleted",
        () -> broker.getLocalMetadataStore().registerListener(listener));
  }

  @Override
  public void sawVersionOf(String topic) {
    traces.saw(nameOf(topic));
  }

  @Override
  public CompletableFuture<Fetched> fetch(String topic, long version) {
    return CompletableFuture.completedFuture(topic)
        .thenApply(this::nameOf)
        .thenCompose(
            name -> version == EntryFrame.UNNAMED ? latest(topic, name) : numbered(name, version))
        .orTimeout(FETCH_TIMEOUT_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public Fetched noneAtOnce(String topic) {
    if (index == null) {
      return null;
    }
    String name = nameOf(topic);
    var stamp = index.stamp(name).exceptionally(failure -> null).getNow(null);
    boolean none =
        stamp != null
            && stamp.isEmpty()
            && !traces.hasHadSchema(topic, name).exceptionally(failure -> true).getNow(true);
    return none ? new Fetched(null, stamp, List.of()) : null;
  }

  @Override
  public Object stateOf(String topic) {
    return index == null
        ? Optional.empty()
        : index
            .stamp(nameOf(topic))
            .handle((stamp, failure) -> stamp != null ? stamp.state() : null)
            .getNow(null);
  }

  private CompletableFuture<Fetched> numbered(String name, long version) {
    byte[] bytes = ByteBuffer.allocate(Long.BYTES).putLong(version).array();
    return read(name, broker.getSchemaRegistryService().versionFromBytes(bytes))
        .thenCompose(stored -> withEarlier(name, stored, null));
  }

  private CompletableFuture<Fetched> latest(String topic, String name) {
    if (index == null) {
      return latest(topic, name, null);
    }
    // The registry may join a read that began before the stamp, so the first answer is not used.
    return index
        .stamp(name)
        .thenCompose(
            stamp ->
                read(name, SchemaVersion.Latest).thenCompose(stale -> latest(topic, name, stamp)));
  }

  private CompletableFuture<Fetched> latest(String topic, String name, BooleanSupplier isCurrent) {
    return read(name, SchemaVersion.Latest) // which shows a tombstone
        .thenCompose(
            stored ->
                stored != null
                    ? CompletableFuture.completedFuture(stored)
                    : traces.hasHadSchema(topic, name).thenApply(had -> had ? DELETED : null))
        .thenCompose(stored -> withEarlier(name, stored, isCurrent));
  }

  /** Asks for all, since the registry reads every version to give any numbered one. */
  private CompletableFuture<Fetched> withEarlier(
      String name, Stored stored, BooleanSupplier isCurrent) {
    if (stored == null || stored.version() <= 0) {
      return CompletableFuture.completedFuture(new Fetched(stored, isCurrent, List.of()));
    }
    return broker
        .getSchemaRegistryService()
        .getAllSchemas(name)
        .thenCompose(
            all -> {
              List<CompletableFuture<Stored>> reads =
                  all.stream()
                      .map(read -> read.thenApply(PulsarSchemas::stored))
                      .map(read -> read.exceptionally(this::nullIfLost))
                      .toList();
              return CompletableFuture.allOf(reads.toArray(CompletableFuture<?>[]::new))
                  .thenApply(done -> reads.stream().map(CompletableFuture::join).toList());
            })
        .thenApply(all -> new Fetched(stored, isCurrent, earlier(all, stored.version())));
  }

  private Stored nullIfLost(Throwable failure) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    if (!isLasting(cause)) {
      throw new CompletionException(cause);
    }
    return null;
  }

  /** Picks from all versions, oldest first, where null is a lost one. A deletion ends them. */
  static List<Stored> earlier(List<Stored> all, long version) {
    List<Stored> earlier = new ArrayList<>();
    long bytes = 0;
    for (int i = all.size() - 1; i >= 0 && all.get(i) != DELETED; i--) {
      Stored stored = all.get(i);
      if (stored == null || stored.version() >= version) {
        continue;
      }
      bytes += stored.data().length;
      for (Map.Entry<String, String> property : stored.properties().entrySet()) {
        bytes += property.getKey().length() + property.getValue().length();
      }
      if (earlier.size() == MAX_EARLIER || bytes > MAX_EARLIER_BYTES) {
        break;
      }
      earlier.add(stored);
    }
    return earlier;
  }

  private CompletableFuture<Stored> read(String name, SchemaVersion version) {
    return broker
        .getSchemaRegistryService()
        .getSchema(name, version)
        .thenApply(
            found -> {
              if (found != null) {
                traces.saw(name);
              }
              return stored(found);
            });
  }

  private static Stored stored(SchemaAndMetadata found) {
    if (found == null) {
      return null;
    }
    if (found.schema.isDeleted()) {
      return DELETED;
    }
    return new Stored(
        ByteBuffer.wrap(found.version.bytes()).getLong(),
        found.schema.getType().name(),
        found.schema.getData(),
        Objects.requireNonNullElse(found.schema.getProps(), Map.of()));
  }

  @Override
  public boolean isLasting(Throwable cause) {
    return cause instanceof LinkageError
        || (cause instanceof SchemaException fault && !fault.isRecoverable());
  }
}
