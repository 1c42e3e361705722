package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;
import org.apache.pulsar.broker.service.plugin.FilterContext;
import org.junit.jupiter.api.Test;

class JmsEntryFilterTest {
  private static final InvocationHandler UNLINKED =
      (self, method, arguments) -> {
        throw new NoSuchMethodError(method.getName());
      };

  private static <T> T fake(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static FilterResult verdictOn(InvocationHandler entry) {
    FilterContext context = new FilterContext();
    context.setSubscription(fake(Subscription.class, UNLINKED));
    return new JmsEntryFilter().filterEntry(fake(Entry.class, entry), context);
  }

  @Test
  void noLinkErrorReachesTheBroker() {
    assertEquals(FilterResult.ACCEPT, verdictOn(UNLINKED));
    assertEquals(FilterResult.ACCEPT, verdictOn((self, method, arguments) -> 7L));
    assertEquals(FilterResult.RESCHEDULE, verdictOn((self, method, arguments) -> -1L));
  }
}
