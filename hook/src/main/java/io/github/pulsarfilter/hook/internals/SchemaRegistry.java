package io.github.pulsarfilter.hook.internals;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.schema.SchemaRegistry.SchemaAndMetadata;
import org.apache.pulsar.broker.service.schema.SchemaRegistryService;
import org.apache.pulsar.broker.service.schema.exceptions.SchemaException;
import org.apache.pulsar.common.naming.TopicName;
import org.apache.pulsar.common.protocol.schema.SchemaVersion;

/** The broker's own schema registry, which asks for no credentials. */
public final class SchemaRegistry {
  private static final String STORE_PATH = "/schemas/";

  /** Stands for the version of a message that names none. The latest is fetched for it. */
  public static final long UNNAMED = -2;

  /** A schema as the registry holds it. */
  public record Stored(long version, String type, byte[] data, Map<String, String> properties) {}

  /** The tombstone that a deletion leaves, unless it is forced. */
  public static final Stored DELETED = new Stored(-1, "", new byte[0], Map.of());

  private final PulsarService broker;

  public SchemaRegistry(PulsarService broker) {
    this.broker = broker;
  }

  /** A topic's partitions share one name. */
  public static String nameOf(String topic) {
    return TopicName.get(TopicName.get(topic).getPartitionedTopicName()).getSchemaName();
  }

  /** Reports the name of each schema that any broker adds to or deletes. It must not block. */
  public void watch(Consumer<String> changed) {
    Probe.orNull(
        "noticing at once that a schema is deleted",
        () -> {
          broker
              .getLocalMetadataStore()
              .registerListener(
                  change -> {
                    if (change.getPath().startsWith(STORE_PATH)) {
                      changed.accept(change.getPath().substring(STORE_PATH.length()));
                    }
                  });
          return this;
        });
  }

  /** Gives null if the registry has no such version. */
  public CompletableFuture<Stored> fetch(String name, long version) {
    byte[] bytes = ByteBuffer.allocate(Long.BYTES).putLong(version).array();
    return CompletableFuture.completedFuture(bytes)
        .thenCompose(
            unused -> {
              SchemaRegistryService registry = broker.getSchemaRegistryService();
              return version == UNNAMED
                  ? registry.getSchema(name, SchemaVersion.Latest) // which shows a tombstone
                  : registry.getSchema(name, registry.versionFromBytes(bytes));
            })
        .thenApply(SchemaRegistry::stored);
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

  /** Whether a fetch would fail again, as when a schema's ledger is lost or the broker differs. */
  public static boolean isLasting(Throwable cause) {
    return cause instanceof LinkageError
        || (cause instanceof SchemaException fault && !fault.isRecoverable());
  }
}
