package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topics;
import io.github.pulsarfilter.hook.model.Keys;
import java.util.ArrayList;
import java.util.List;
import org.apache.pulsar.broker.service.BrokerService;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.EntryFilterWithClassLoader;

/** A view of the broker's loaded topics. */
record PulsarTopics(BrokerService service, Class<? extends EntryFilter> ours) implements Topics {
  static {
    Member.method(EntryFilterWithClassLoader.class, "getEntryFilter");
    Member.onlyMethod(BrokerService.class, "forEachTopic", 1);
  }

  @Override
  public List<Subscription> selectingSubscriptions() {
    List<Subscription> found = new ArrayList<>();
    service.forEachTopic(
        topic -> {
          if (topic instanceof PersistentTopic persistent) {
            for (var each : PulsarLedgers.subscriptionsOf(persistent)) {
              PulsarSubscription subscription = new PulsarSubscription(each);
              if (Keys.statesSelector(subscription.properties())
                  && subscription.cursor().isDurable()
                  && hasOurFilter(persistent)) {
                found.add(subscription);
              }
            }
          }
        });
    return found;
  }

  /** As a dispatcher chooses its filters. */
  private boolean hasOurFilter(PersistentTopic topic) {
    List<EntryFilter> own =
        service.getPulsar().getConfiguration().isAllowOverrideEntryFilters()
            ? topic.getEntryFilters()
            : null;
    return (own != null && !own.isEmpty()
            ? own
            : service.getEntryFilterProvider().getBrokerEntryFilters())
        .stream()
            .anyMatch(
                each ->
                    each instanceof EntryFilterWithClassLoader loaded
                        && ours.isInstance(loaded.getEntryFilter()));
  }
}
