package bench;

import java.util.Map;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.FilterContext;

/** Does no work, and so shows the limit for any filter that the broker asks about every entry. */
public final class OracleFilter implements EntryFilter {
  @Override
  public FilterResult filterEntry(Entry entry, FilterContext context) {
    Map<String, String> properties = context.getSubscription().getSubscriptionProperties();
    if (!properties.containsKey("oracle.period")) {
      return FilterResult.ACCEPT;
    }
    long number =
        context.getMsgMetadata().getSequenceId() / context.getMsgMetadata().getNumMessagesInBatch();
    return number % Long.parseLong(properties.get("oracle.period"))
            == Long.parseLong(properties.get("oracle.lane"))
        ? FilterResult.ACCEPT
        : FilterResult.REJECT;
  }

  @Override
  public void close() {}
}
