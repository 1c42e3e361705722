package io.github.pulsarfilter.hook.model;

import java.util.BitSet;

/**
 * One message id in a consumer's acknowledgement or seek.
 *
 * @param pending the indexes that it leaves unacknowledged, or null if it is for the whole entry
 * @param size how many messages the consumer takes the batch to have, or 0 if it does not say
 * @param tag that of its {@link DeliveryId}
 */
public record Ack(Position position, BitSet pending, int size, int tag) {
  public Ack(Position position, BitSet pending, int size) {
    this(position, pending, size, DeliveryId.UNTAGGED);
  }

  public boolean isTagged() {
    return tag != DeliveryId.UNTAGGED;
  }

  public static Ack whole(Position position) {
    return new Ack(position, null, 0);
  }

  public boolean isWhole() {
    return pending == null;
  }
}
