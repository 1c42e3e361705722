/**
 * Exact batches. The cursor always holds stored indexes, and only a consumer's connection has
 * others.
 *
 * <ol>
 *   <li>{@link Numbering} chooses the members to send and to show, and the repacker writes the
 *       copy.
 *   <li>The drops are acknowledged in the cursor, so that the broker's own counts are right. {@link
 *       SentBatch} notes the form for the consumer's party: all consumers with the same settings,
 *       since one that reconnects looks like any other.
 *   <li>The connection's sender swaps in the copy, and returns the permits that the broker
 *       overcharged. Later filters still see the stored bytes.
 *   <li>{@link SentBatches} translates each acknowledgement before the broker sees it. Where the
 *       connections are out of reach, nothing is repacked.
 * </ol>
 *
 * <p>The next broker learns from {@link RepackRecord} that a subscription has had repacked batches,
 * and from which position its selectors have stood. With those, a transaction's acknowledgement can
 * be placed by its batch size. Other ack sets name no size.
 */
package io.github.pulsarfilter.hook.batches;
