package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Field;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.persistent.PersistentStickyKeyDispatcherMultipleConsumers;

/**
 * Pulsar 3's Key_Shared dispatcher takes a read of which it sends nothing for a sign of full
 * consumers. It then leaves its replays and reads on, and at the topic's end it waits for good. A
 * read that the filter holds or rejects looks the same.
 */
public final class StuckReplays {
  private static final Field STUCK =
      Probe.orNull(
          "keeping Key_Shared replays moving",
          () ->
              Probe.either(
                  () ->
                      Probe.field(
                          PersistentStickyKeyDispatcherMultipleConsumers.class,
                          "isDispatcherStuckOnReplays",
                          boolean.class),
                  () -> null));

  private StuckReplays() {}

  public static boolean arePossible(Subscription subscription) {
    return STUCK != null
        && Dispatchers.of(subscription)
            instanceof PersistentStickyKeyDispatcherMultipleConsumers dispatcher
        && dispatcher.getNumberOfMessagesInReplay() > 0;
  }

  /** Call it under the dispatcher's monitor. */
  public static void resume(Subscription subscription) {
    if (Dispatchers.of(subscription)
        instanceof PersistentStickyKeyDispatcherMultipleConsumers dispatcher) {
      Probe.write(STUCK, dispatcher, false);
      dispatcher.readMoreEntriesAsync();
    }
  }
}
