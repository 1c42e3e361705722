package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.Position;
import java.util.List;

/** Sees what consumers send before the broker does, on their connections' threads. */
public interface ConsumerCommands {
  /** The index of a seek that may be to any member of its entry. */
  int ANY_INDEX = 999_999_999;

  /** Does that for one subscription. */
  interface Translator {
    /** Returns what to acknowledge in their place, or null if the command must fail. */
    List<Ack> acknowledge(Consumer consumer, AckType type, List<Ack> acks);

    /** Notes a request to deliver these again, or if there are none, all that the consumer has. */
    void handingBack(Consumer consumer, List<Position> positions);

    /**
     * Notes a seek to a batch's member, or with a negative index any other. Returns whether the
     * cursor may take the seek's ack set.
     *
     * @param resumes from now on its library skips, at each reconnect, up to the id that it had
     *     last
     */
    boolean seek(Consumer consumer, Position position, int index, int size, boolean resumes);
  }

  /**
   * Returns null if the command is to pass as it is.
   *
   * @param needed the command has a tagged id, or the client will skip the start of a batch if that
   *     comes again
   */
  Translator translatorFor(Subscription subscription, Consumer consumer, boolean needed);
}
