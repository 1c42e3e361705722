package io.github.pulsarfilter.hook.model;

/**
 * How a batch is to leave the broker.
 *
 * @param bytes a whole entry to send in place of the stored one, or null
 * @param maxRedeliveries how many of those that the broker has counted can be this consumer's
 * @param tag that of its {@link DeliveryId}
 */
public record Outgoing(BatchView view, byte[] bytes, int maxRedeliveries, int tag) {
  public static final int AS_COUNTED = Integer.MAX_VALUE;

  public Outgoing(BatchView view, byte[] bytes) {
    this(view, bytes, AS_COUNTED, DeliveryId.UNTAGGED);
  }

  /** Whether the broker's own id and count of redeliveries serve. */
  public boolean keepsHeader() {
    return maxRedeliveries == AS_COUNTED && tag == DeliveryId.UNTAGGED;
  }
}
