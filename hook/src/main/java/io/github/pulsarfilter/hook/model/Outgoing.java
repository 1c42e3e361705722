package io.github.pulsarfilter.hook.model;

/**
 * How a batch is to leave the broker.
 *
 * @param bytes a whole entry to send in place of the stored one, or null
 * @param tag that of its {@link DeliveryId}
 */
public record Outgoing(BatchView view, byte[] bytes, Redeliveries redeliveries, int tag) {
  public Outgoing(BatchView view, byte[] bytes) {
    this(view, bytes, Redeliveries.AS_COUNTED, DeliveryId.UNTAGGED);
  }
}
