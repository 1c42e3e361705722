package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.EntryFrame;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** The broker's own schema registry. A topic is named by its {@link Topic#schemaOwner}. */
public interface SchemaRegistry {
  /** A schema as the registry holds it. */
  record Stored(long version, String type, byte[] data, Map<String, String> properties) {}

  /**
   * The outcome of a fetch.
   *
   * @param stored null if the registry has no such version
   * @param isCurrent whether it is still the latest; null for a numbered version, or if the broker
   *     cannot say
   * @param earlier the versions before it, newest first
   */
  record Fetched(Stored stored, BooleanSupplier isCurrent, List<Stored> earlier) {}

  /** Stands for a schema that was deleted. */
  Stored DELETED = new Stored(-1, "", new byte[0], Map.of());

  /** Returns the name of a topic's schema, which its partitions share. */
  String nameOf(String topic);

  /** Takes note that some message of the topic names a version. */
  void sawVersionOf(String topic);

  /** Gets a version, or the latest for {@link EntryFrame#UNNAMED}. It neither blocks nor throws. */
  CompletableFuture<Fetched> fetch(String topic, long version);

  /** Returns null unless the broker knows without asking that the topic has had no schema. */
  Fetched noneAtOnce(String topic);

  /**
   * Returns a value that changes with the topic's schema, and is never behind a message that this
   * broker has stored; or null while the broker looks it up.
   */
  Object stateOf(String topic);

  /** Whether a fetch would fail again, as when a schema's ledger is lost or the broker differs. */
  boolean isLasting(Throwable cause);
}
