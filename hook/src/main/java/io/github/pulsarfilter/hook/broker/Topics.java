package io.github.pulsarfilter.hook.broker;

import java.util.List;

/** The topics that this broker has loaded. */
public interface Topics {
  /**
   * Lists the durable subscriptions that have a selector, on topics to which our filter applies.
   */
  List<Subscription> selectingSubscriptions();
}
