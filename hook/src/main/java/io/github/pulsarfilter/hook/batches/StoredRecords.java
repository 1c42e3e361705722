package io.github.pulsarfilter.hook.batches;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.pulsarfilter.hook.broker.Topic;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * Keeps the {@link RepackRecord}s of a loaded topic in one of its properties: a line for each,
 * after the subscription's URL-encoded name.
 */
final class StoredRecords {
  static final String KEY = "filterd.repacked";
  private static final int MAX_BYTES = 256 << 10;

  private final Topic topic;
  private final Map<String, String> lines = new TreeMap<>();
  private final Set<String> opened = new HashSet<>();
  private int bytes;
  private boolean writing;

  /** The write that is yet to start, or null. */
  private CompletableFuture<Void> next;

  StoredRecords(Topic topic) {
    this.topic = topic;
    for (String line : topic.property(KEY).split("\n")) {
      String[] parts = line.split(" ", 2);
      if (parts[0].matches("(?:[\\w.*+-]|%\\p{XDigit}{2})++")) {
        lines.put(URLDecoder.decode(parts[0], UTF_8), parts.length > 1 ? parts[1] : "");
      }
    }
    bytes = topic.property(KEY).length();
  }

  /** Returns null if it has none. */
  synchronized String get(String subscription) {
    return lines.get(subscription);
  }

  /** Returns false if a subscription of that name has been opened before in this load. */
  synchronized boolean open(String subscription) {
    opened.removeIf(name -> !lines.containsKey(name) && topic.subscription(name) == null);
    return opened.add(subscription);
  }

  /** Null removes the line. Returns null if there is no room for it. */
  synchronized CompletableFuture<Void> put(String subscription, String line) {
    if (line == null) {
      lines.remove(subscription);
    } else if (lines.containsKey(subscription)
        || bytes < MAX_BYTES
        || text().length() < MAX_BYTES) {
      bytes += lines.put(subscription, line) == null ? subscription.length() + line.length() : 0;
    } else {
      return null;
    }
    CompletableFuture<Void> stored = next = next != null ? next : new CompletableFuture<>();
    write();
    return stored;
  }

  /** It leaves out the subscriptions that have been deleted. */
  private String text() {
    lines.keySet().removeIf(name -> topic.subscription(name) == null);
    StringBuilder text = new StringBuilder();
    lines.forEach(
        (name, line) ->
            text.append(URLEncoder.encode(name, UTF_8)).append(' ').append(line).append('\n'));
    bytes = text.length();
    return text.toString();
  }

  private synchronized void write() {
    if (!writing && next != null) {
      CompletableFuture<Void> stored = next;
      String text = text();
      next = null;
      writing = true;
      topic.setProperty(KEY, text).whenComplete((unused, failure) -> written(stored, failure));
    }
  }

  private void written(CompletableFuture<Void> stored, Throwable failure) {
    synchronized (this) {
      writing = false;
    }
    if (failure == null) {
      stored.complete(null);
    } else {
      stored.completeExceptionally(failure);
    }
    write();
  }
}
