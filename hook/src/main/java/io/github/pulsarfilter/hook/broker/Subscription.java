package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** A subscription of a loaded topic. */
public interface Subscription {
  String name();

  Topic topic();

  /** It can change while there is no consumer. */
  SubType type();

  /** Returns the same object until they are updated. */
  Map<String, String> properties();

  List<Consumer> consumers();

  /** Whether these are its consumers, in this order. It copies nothing. */
  boolean hasConsumers(List<Consumer> consumers);

  /** False once it is deleted, or its topic has left this broker. */
  boolean exists();

  /**
   * Gives what an action does, or null if there is a consumer. No consumer joins and no seek begins
   * meanwhile. Call it with no lock held.
   */
  <T> T whileIdle(Supplier<T> action);

  /** Counts those of this load. */
  long messagesSent();

  /** A non-persistent subscription's can only say that it is not durable and has no ack set. */
  Cursor cursor();

  /** Returns the one of this moment. */
  Dispatcher dispatcher();

  /**
   * Only where {@link Feature#EXACT_BATCHES} is supported. Returns null unless it has Pulsar's own
   * kind of cursor.
   */
  AckSets ackSets();

  default boolean isFiltered(Consumer consumer) {
    return Keys.asksForFiltering(consumer.metadata()) || isSelecting(properties());
  }

  /** A subscription's own selector applies only on a persistent topic. */
  default boolean isSelecting(Map<String, String> properties) {
    return Keys.statesSelector(properties) && topic().isPersistent();
  }
}
