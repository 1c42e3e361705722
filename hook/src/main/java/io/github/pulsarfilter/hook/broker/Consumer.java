package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.List;
import java.util.Map;

/** One connection of a consumer. One that reconnects is not equal to its former self. */
public interface Consumer {
  String name();

  Map<String, String> metadata();

  SubType type();

  boolean readsCompacted();

  /** The lowest level comes first. */
  int priority();

  int permits();

  /** Tells the dispatcher too. The caller holds its monitor. */
  void addPermits(int permits);

  /** Counts messages, and only on Shared and Key_Shared. */
  int unacknowledged();

  int messagesPerEntry();

  /** A non-durable consumer that has sought cannot be told from one. */
  boolean mayBeReader();

  /**
   * Has {@link Entry#sendAs} take effect for it. Returns false if its commands do not pass {@link
   * ConsumerCommands}.
   */
  boolean intercept();

  /**
   * Whether it has been sent the entry and is still to settle it. Only Shared and Key_Shared know.
   */
  boolean has(Position position);

  /**
   * Does what a negative acknowledgement would on Shared, after the command in hand, for those that
   * it has.
   */
  void takeBack(List<Position> positions);

  /** Its client then connects again. */
  void disconnect();

  /** On Shared and Key_Shared, corrects its count of unacknowledged messages if it has none. */
  void recount();
}
