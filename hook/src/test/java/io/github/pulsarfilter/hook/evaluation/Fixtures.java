package io.github.pulsarfilter.hook.evaluation;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.pulsar.SystemClock;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import org.junit.jupiter.api.Assertions;

/** Stands for the broker in tests that need only its names and a clock. */
final class Fixtures {
  static final Settings SETTINGS = Settings.read(new Properties(), true, Assertions::fail);
  static final Clock CLOCK = new SystemClock();

  private Fixtures() {}

  /** Answers the methods that are named, and no others. */
  static <T> T stub(Class<T> type, Map<String, Object> results) {
    InvocationHandler handler =
        (self, method, arguments) ->
            Objects.requireNonNull(results.get(method.getName()), method.getName());
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  static Broker broker() {
    return new Broker(SETTINGS, CLOCK, null, null, null, null, Set.of(), 1000, true, false);
  }

  static Tenant tenant(CacheBudget budget) {
    return new Tenant(
        new DaemonLink(SETTINGS, CLOCK, null, null),
        budget,
        new CacheBudget(0, CLOCK::nanos),
        CLOCK);
  }
}
