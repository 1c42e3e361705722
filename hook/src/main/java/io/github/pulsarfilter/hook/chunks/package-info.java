/**
 * Keeps a chunked message's chunks under one verdict.
 *
 * <p>Pulsar 4.0's Shared dispatcher replays a chunk for ever if it has not seen the first, so a
 * chunked message is parked whole, and keeps its assigned consumer. It also parts a message if
 * permits vanish during a read. So the plugin borrows permits only between reads with chunks, and
 * hands nothing over during one.
 *
 * <p>A rejected message's chunks are acknowledged together, when the last is offered. They are
 * acknowledged earlier, and so an unload can still part them:
 *
 * <ul>
 *   <li>after a minute, once all that was stored by then has been read, or after 256 other chunked
 *       messages;
 *   <li>on Key_Shared, while Pulsar 3 or the classic dispatcher keeps a new consumer waiting for
 *       them;
 *   <li>with the hold off, except on Shared.
 * </ul>
 */
package io.github.pulsarfilter.hook.chunks;
