package io.github.pulsarfilter.hook;

import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;

/** What became of the first chunk of one subscription's recent chunked messages. */
final class ChunkVerdicts {
  /**
   * Clients put together about ten messages at once. To forget one only delivers its later chunks.
   */
  private static final int MAX_MESSAGES = 256;

  /** Clients' names are short; a longer one is not worth its memory. */
  private static final int MAX_NAME_LENGTH = 512;

  private final Map<String, FilterResult> verdicts = new LinkedHashMap<>();

  /** Returns null if the first chunk's verdict is not known. */
  synchronized FilterResult ofFirst(EntryFrame chunk) {
    return verdicts.get(chunk.chunkedMessage());
  }

  synchronized void forget(EntryFrame firstChunk) {
    verdicts.remove(firstChunk.chunkedMessage());
  }

  synchronized void remember(EntryFrame firstChunk, FilterResult verdict) {
    String message = firstChunk.chunkedMessage();
    if (message.length() <= MAX_NAME_LENGTH) {
      verdicts.put(message, verdict);
    }
    if (verdicts.size() > MAX_MESSAGES) {
      verdicts.remove(verdicts.keySet().iterator().next());
    }
  }
}
