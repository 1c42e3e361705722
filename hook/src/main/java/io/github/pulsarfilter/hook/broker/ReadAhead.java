package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.MessageId;
import io.github.pulsarfilter.hook.model.Position;
import java.util.concurrent.CompletableFuture;

/** Reads for a consumer before its dispatcher does. */
public interface ReadAhead {
  /** Gives what to name to a consumer as the last message, in place of the last that is stored. */
  CompletableFuture<MessageId> lastMessageFor(
      Subscription subscription, Consumer consumer, MessageId stored);

  /** Returns the first entry that a filtered Reader has been sent, or null. */
  Position firstSentTo(Subscription subscription, Consumer reader);

  /**
   * Call with a consumer's first permits, before the broker has them. They are to wait briefly for
   * the result, unless that is null, so that the first read is already of matches.
   */
  CompletableFuture<Void> beforeFirstRead(Subscription subscription, int permits);
}
