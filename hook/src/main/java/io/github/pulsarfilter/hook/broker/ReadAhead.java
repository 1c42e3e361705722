package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import java.util.concurrent.CompletableFuture;

/** Reads for a consumer before its dispatcher does. */
public interface ReadAhead {
  /**
   * A Reader reads until it has had the message that the broker names as the last. This gives the
   * last index up to that one that it is shown, or that one if there is none or that is not
   * certain.
   */
  CompletableFuture<Integer> lastMatch(
      Subscription subscription, Consumer reader, Position position, int index);

  /**
   * Call with a consumer's first permits, before the broker has them. They are to wait briefly for
   * the result, unless that is null, so that the first read is already of matches.
   */
  CompletableFuture<Void> beforeFirstRead(Subscription subscription, int permits);
}
