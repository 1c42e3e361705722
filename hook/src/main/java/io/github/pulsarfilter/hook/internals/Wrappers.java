package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Field;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.EntryAndMetadata;

/** Looks inside what a Shared or Key_Shared dispatcher wraps an entry in. */
final class Wrappers {
  private static final Field WRAPPED =
      Probe.orNull(
          "unwrapping entries", () -> Probe.field(EntryAndMetadata.class, "entry", Entry.class));

  private Wrappers() {}

  /** Fails the probe of a feature that changes an entry. */
  static void require() throws NoSuchFieldException {
    if (WRAPPED == null) {
      throw new NoSuchFieldException("an entry cannot be unwrapped");
    }
  }

  static Entry unwrap(Entry entry) {
    while (entry instanceof EntryAndMetadata) {
      entry = (Entry) Probe.read(WRAPPED, entry);
    }
    return entry;
  }

  static boolean mayBeTwo(Entry entry) {
    return entry instanceof EntryAndMetadata
        && (WRAPPED == null || Probe.read(WRAPPED, entry) instanceof EntryAndMetadata);
  }
}
