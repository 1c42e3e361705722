package io.github.pulsarfilter.hook.pulsar;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.metadata.api.MetadataStore;
import org.apache.pulsar.metadata.api.MetadataStoreConfig;
import org.apache.pulsar.metadata.api.Notification;
import org.apache.pulsar.metadata.impl.LocalMemoryMetadataStore;
import org.junit.jupiter.api.Test;

class SchemaIndexTest {
  private static final String PATH = "/schemas/a/b/c";

  @Test
  @SuppressWarnings("try") // the store's close may be interrupted
  void everyChangeEndsAStampThoughItsNoticeIsLost() throws Exception {
    try (MetadataStore store =
        new LocalMemoryMetadataStore("memory:local", MetadataStoreConfig.builder().build()) {
          @Override
          protected CompletableFuture<Void> receivedNotification(Notification notice) {
            return CompletableFuture.completedFuture(null);
          }
        }) {
      SchemaIndex<String> index = new SchemaIndex<>(store.getMetadataCache(String.class));
      Runnable add =
          () -> store.put(PATH, "\"v\"".getBytes(StandardCharsets.UTF_8), Optional.empty()).join();
      Runnable delete = () -> store.delete(PATH, Optional.empty()).join();
      assertTrue(index.stamp("a/b/c").join().isEmpty());
      for (Runnable change : new Runnable[] {add, add, delete}) {
        var before = index.stamp("a/b/c").join();
        assertTrue(before.getAsBoolean());
        change.run();
        assertFalse(before.getAsBoolean());
        assertNotEquals(before.state(), index.stamp("a/b/c").join().state());
        assertFalse(before.getAsBoolean());
      }
    }
  }
}
