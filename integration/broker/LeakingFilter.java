import io.netty.util.ResourceLeakDetector;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.FilterContext;
import org.apache.pulsar.common.allocator.PulsarByteBufAllocator;

/**
 * For the subscription "paranoid" it sets Netty's leak detector to its strictest, which is too slow
 * for a whole run. For any other it leaks a buffer, to show that the detector is awake.
 */
public final class LeakingFilter implements EntryFilter {
  @Override
  public FilterResult filterEntry(Entry entry, FilterContext context) {
    if (context.getSubscription().getName().equals("paranoid")) {
      ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
    } else {
      PulsarByteBufAllocator.DEFAULT.directBuffer(1);
    }
    return FilterResult.ACCEPT;
  }

  @Override
  public void close() {}
}
