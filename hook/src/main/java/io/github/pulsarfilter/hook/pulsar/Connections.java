package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Admission;
import io.github.pulsarfilter.hook.broker.ConsumerCommands;
import io.github.pulsarfilter.hook.broker.ReadAhead;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.util.concurrent.FastThreadLocal;
import io.prometheus.client.CollectorRegistry;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.BrokerService;
import org.apache.pulsar.broker.service.ServerCnx;
import org.apache.pulsar.broker.stats.prometheus.metrics.ObserverGauge;

/**
 * Puts a {@link Connection} on each of the broker's connections. That must be done before any
 * consumer subscribes, since a client that has moved here sends its late acknowledgements first.
 * The broker makes a filter as it loads a topic, which is in time, but tells it nothing.
 */
public final class Connections {
  /** This gauge reads the broker's service, and so leads to it. */
  private static final String GAUGE = "pulsar_broker_lookup_pending_requests";

  static final class Internals {
    static final Member LISTENERS = Member.field(BrokerService.class, "listenChannels", List.class);
    static final Member OF_THREAD =
        Member.field(ServerCnx.class, "cnxsPerThread", FastThreadLocal.class);
  }

  static final class Finding {
    static final Member COLLECTORS =
        Member.field(CollectorRegistry.class, "namesToCollectors", Map.class);
    static final Member READING = Member.field(ObserverGauge.class, "supplier", Supplier.class);
  }

  private Connections() {}

  /** Returns null until the broker listens, or if it cannot be found. */
  public static PulsarService findBroker() {
    if (!Probes.EXACT
        || !Probes.FINDING
        || !(Finding.COLLECTORS.<Map<?, ?>>get(CollectorRegistry.defaultRegistry).get(GAUGE)
            instanceof ObserverGauge gauge)) {
      return null;
    }
    Object reading = Finding.READING.get(gauge);
    for (Field captured : reading.getClass().getDeclaredFields()) {
      if (new Member(captured).get(reading) instanceof BrokerService service
          && !listeners(service).isEmpty()) {
        return service.getPulsar();
      }
    }
    return null;
  }

  private static List<Channel> listeners(BrokerService service) {
    return List.copyOf(Internals.LISTENERS.<List<Channel>>get(service));
  }

  /** It waits for nothing: each thread does its part before it answers a later subscription. */
  public static void intercept(
      PulsarService broker, ConsumerCommands commands, ReadAhead ahead, Admission admission) {
    java.util.function.Consumer<Channel> install =
        channel -> Connection.install(channel, commands, ahead, admission);
    BrokerService service = broker.getBrokerService();
    Runnable present =
        () ->
            service
                .executor()
                .forEach(
                    thread ->
                        thread.execute(
                            () ->
                                Internals.OF_THREAD
                                    .<FastThreadLocal<Set<ServerCnx>>>get(null)
                                    .get()
                                    .forEach(cnx -> install.accept(cnx.ctx().channel()))));
    for (Channel listener : listeners(service)) {
      listener.pipeline().addFirst(new Accepting(install));
      listener.eventLoop().execute(present); // for those that it was accepting just now
    }
    present.run();
  }

  /**
   * Stands first on a listener, and on each channel that it accepts until the broker has set that
   * up.
   */
  private static final class Accepting extends ChannelInboundHandlerAdapter {
    private final java.util.function.Consumer<Channel> install;

    Accepting(java.util.function.Consumer<Channel> install) {
      this.install = install;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      if (message instanceof Channel accepted) {
        accepted.pipeline().addFirst(new Accepting(install));
      }
      context.fireChannelRead(message);
    }

    @Override
    public void channelRegistered(ChannelHandlerContext context) {
      context.fireChannelRegistered();
      context.pipeline().remove(this);
      install.accept(context.channel());
    }
  }
}
