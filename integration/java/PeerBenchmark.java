package bench;

import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.impl.EntryImpl;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.plugin.EntryFilter;
import org.apache.pulsar.broker.service.plugin.EntryFilter.FilterResult;
import org.apache.pulsar.broker.service.plugin.FilterContext;
import org.apache.pulsar.common.api.proto.CommandSubscribe.SubType;
import org.apache.pulsar.common.protocol.Commands;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Starlight for JMS's filter on one stored message, parsing included. */
@State(Scope.Thread)
public class PeerBenchmark {
  /**
   * Holds a selector, how many of the entries it selects, and the entries in Base64, a line each.
   */
  @Param("")
  public String file;

  private final FilterContext context = new FilterContext();
  private EntryFilter filter;
  private Entry[] entries;
  private int next;

  /** Fails unless the peer selects as many entries as the other engines do. */
  @Setup
  public void setUp() throws IOException, ReflectiveOperationException {
    List<String> lines = Files.readAllLines(Path.of(file));
    entries =
        lines.stream()
            .skip(2)
            .map(
                line ->
                    EntryImpl.create(
                        0, 0, Unpooled.wrappedBuffer(Base64.getDecoder().decode(line))))
            .toArray(Entry[]::new);
    filter =
        (EntryFilter)
            Class.forName("com.datastax.oss.pulsar.jms.selectors.JMSFilter")
                .getConstructor()
                .newInstance();
    context.setConsumer(consumer(Map.of("jms.filtering", "true", "jms.selector", lines.get(0))));
    context.setSubscription(
        (Subscription)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Subscription.class},
                (proxy, method, arguments) ->
                    method.getReturnType() == SubType.class ? SubType.Exclusive : "orders"));
    int selected = 0;
    for (int i = 0; i < entries.length; i++) {
      selected += judge() == FilterResult.ACCEPT ? 1 : 0;
    }
    if (selected != Integer.parseInt(lines.get(1))) {
      throw new IllegalStateException("the peer selects " + selected + ", not " + lines.get(1));
    }
  }

  private static Consumer consumer(Map<String, String> metadata)
      throws ReflectiveOperationException {
    Constructor<Consumer> constructor =
        Consumer.class.getDeclaredConstructor(String.class, int.class);
    constructor.setAccessible(true);
    Consumer consumer = constructor.newInstance("bench", 0);
    Field field = Consumer.class.getDeclaredField("metadata");
    field.setAccessible(true);
    field.set(consumer, metadata);
    return consumer;
  }

  /** Parses into a reused object, which is cheaper than the copy that a broker makes. */
  @Benchmark
  public FilterResult judge() {
    Entry entry = entries[next++ & (entries.length - 1)];
    context.setMsgMetadata(Commands.peekMessageMetadata(entry.getDataBuffer(), "bench", 0));
    return filter.filterEntry(entry, context);
  }
}
