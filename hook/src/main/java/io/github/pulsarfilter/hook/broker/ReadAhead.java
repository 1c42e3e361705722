package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import java.util.concurrent.CompletableFuture;

/**
 * Finds where a batch ends for a Reader, which reads until it has had the message that the broker
 * names as the last.
 */
public interface LastMatches {
  /**
   * Gives the last index up to this one that the Reader is shown, or this one if there is none or
   * that is not certain.
   */
  CompletableFuture<Integer> lastMatch(
      Subscription subscription, Consumer reader, Position position, int index);
}
