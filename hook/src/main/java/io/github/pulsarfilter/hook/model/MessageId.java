package io.github.pulsarfilter.hook.model;

/**
 * A message, as a Reader knows it. A chunked one is at its last chunk.
 *
 * @param index in its batch, or negative
 */
public record MessageId(Position position, int index) {
  /** Either may be null. */
  public static MessageId later(MessageId one, MessageId other) {
    return one == null || (other != null && one.position.isBefore(other.position)) ? other : one;
  }
}
