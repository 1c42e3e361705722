package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.model.Position;
import org.apache.pulsar.common.api.proto.CommandAck;
import org.apache.pulsar.common.api.proto.MessageIdData;

/**
 * The acknowledgement that the broker is handling on one connection. For that long, nothing else
 * shows that its entries were sent:
 *
 * <ol>
 *   <li>The broker takes each entry from its consumer's pending acknowledgements.
 *   <li>The dispatcher offers a second copy of one, from a replay that it has read twice.
 *   <li>The broker marks them all in the cursor.
 * </ol>
 */
final class AckInProgress {
  private CommandAck ack; // null between commands

  /**
   * Leaves out the kinds that may not delete their entries, which could then be due again. So a
   * repeat can pass a transaction's acknowledgement until the broker has stored that.
   */
  synchronized void begin(CommandAck command) {
    if (command.getAckType() == CommandAck.AckType.Individual && !command.hasTxnidMostBits()) {
      ack = command;
    }
  }

  synchronized void end() {
    ack = null;
  }

  synchronized boolean deletes(long consumerId, Position position) {
    int ids = ack != null && ack.getConsumerId() == consumerId ? ack.getMessageIdsCount() : 0;
    for (int i = 0; i < ids; i++) {
      MessageIdData id = ack.getMessageIdAt(i);
      if (id.getEntryId() == position.entry()
          && id.getLedgerId() == position.ledger()
          && id.getAckSetsCount() == 0) {
        return true;
      }
    }
    return false;
  }
}
