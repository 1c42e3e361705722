package io.github.pulsarfilter.hook;

import java.util.function.BooleanSupplier;

/** An entry cannot be decided for now. */
final class Undecided extends Exception {
  private static final long serialVersionUID = 1;

  private final String reason;
  private final transient BooleanSupplier worthRetrying;

  /**
   * Describes what is in the way.
   *
   * @param reason one of a few words, for a metric's label
   * @param worthRetrying whether it may have passed, given the same selectors and consumers
   */
  Undecided(String reason, String message, BooleanSupplier worthRetrying) {
    super(message, null, false, false);
    this.reason = reason;
    this.worthRetrying = worthRetrying;
  }

  String reason() {
    return reason;
  }

  boolean isWorthRetrying() {
    return worthRetrying.getAsBoolean();
  }
}
