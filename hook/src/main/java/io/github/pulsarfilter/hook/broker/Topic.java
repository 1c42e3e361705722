package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Position;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** A loaded topic or partition. One that is loaded again is not equal to its former self. */
public interface Topic {
  String name();

  String tenant();

  boolean isPersistent();

  boolean isPartition();

  /** The topic whose schema its messages have: a shadow topic's source, and otherwise itself. */
  String schemaOwner();

  /** Returns null if its stored bytes cannot be read, or are not what is dispatched. */
  Ledgers ledgers();

  /** Returns null if it has none of that name. */
  Subscription subscription(String name);

  boolean isAborted(UUID transaction, Position position);

  /** Whether the broker drops an entry by itself, if a filter accepts it. */
  default boolean discards(EntryFrame frame, Position position) {
    return frame.isMarker()
        || (frame.transaction() != null && isAborted(frame.transaction(), position));
  }

  /** False once the topic has closed: a write would then fence the broker that has it next. */
  boolean mayWriteProperties();

  /** Returns an empty text if the key is not set. */
  String property(String key);

  /**
   * An empty value removes the key. It needs none of the plugin's threads, which may be waiting for
   * the caller's dispatcher.
   */
  CompletableFuture<Void> setProperty(String key, String value);
}
