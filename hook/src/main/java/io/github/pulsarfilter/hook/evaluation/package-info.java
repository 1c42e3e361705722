/**
 * Finds an entry's answer, in the first of these that has it:
 *
 * <ol>
 *   <li>The same position, judged under these rules for another subscription or by the sweep. Not
 *       for a rule that reads the clock, nor on non-persistent topics and in compacted reads, where
 *       one position holds different bytes.
 *   <li>Another message that agrees in every property that the rules read. Not for batches and
 *       chunks, nor where a rule reads the id, the clock, a model or the payload.
 *   <li>The daemon. Up to 256 kB of newer entries travel in the same request; they are kept for 200
 *       ms, and 8 MB in all.
 * </ol>
 *
 * <p>A changed selector, dialect or model is a new rule, which no older answer covers.
 *
 * <p>A schema is fetched from the broker's registry once an answer lacks it. Pulsar reuses a
 * deleted schema's version numbers, so they are forgotten at an unload and at each reported change,
 * and fetched again every 5 minutes.
 */
package io.github.pulsarfilter.hook.evaluation;
