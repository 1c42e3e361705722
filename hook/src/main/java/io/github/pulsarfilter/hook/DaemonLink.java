package io.github.pulsarfilter.hook;

import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.buffer.PooledByteBufAllocator;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.nio.NioEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import java.net.UnixDomainSocketAddress;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a session with the daemon open, and opens another when it ends. */
final class DaemonLink {
  private static final Logger LOG = LoggerFactory.getLogger(DaemonLink.class);

  /** The first connection also loads gRPC's classes, which a cold broker does slowly. */
  private static final long FIRST_CONNECTION_SECONDS = 5;

  private static final int MAX_RESPONSE_BYTES = 64 << 20;
  private static final int FLOW_WINDOW_BYTES = 4 << 20;
  private static final int SOCKET_BUFFER_BYTES = 1 << 20;

  private static final int PAGE_BYTES = 8192;
  private static final int PAGES_IN_CHUNK_LOG2 = 8;

  private final Settings settings;
  private final CountDownLatch firstAttempt = new CountDownLatch(1);
  private ManagedChannel channel;
  private volatile Session session;
  private boolean outageLogged;

  DaemonLink(Settings settings) {
    this.settings = settings;
  }

  /** Returns the session, unless the daemon is away or is behind with an answer. */
  Session session() throws Undecided {
    if (firstAttempt.getCount() > 0) {
      try {
        firstAttempt.await(FIRST_CONNECTION_SECONDS, TimeUnit.SECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      firstAttempt.countDown();
    }
    Session current = session;
    if (current == null || !current.isAnswering()) {
      throw new Undecided(
          "daemon_away",
          "the daemon at " + settings.address() + " is not answering",
          this::isAnswering);
    }
    return current;
  }

  private boolean isAnswering() {
    Session current = session;
    return current != null && current.isAnswering();
  }

  /** Runs every so often, on one thread. */
  void maintain() {
    if (session != null && !session.hasEnded()) {
      return;
    }
    if (channel == null) {
      channel = newChannel(settings.address());
    }
    // gRPC's own back-off grows to minutes, and subscriptions may be waiting.
    channel.resetConnectBackoff();
    Session next = new Session(channel, settings.timeoutMillis());
    session = next;
    next.open(settings.forDaemon(), this::opened, this::ended);
  }

  private synchronized void opened(Iterable<String> warnings) {
    LOG.info("filterd: connected to the daemon at {}", settings.address());
    warnings.forEach(warning -> LOG.error("filterd: {}", warning));
    outageLogged = false;
    firstAttempt.countDown();
  }

  private synchronized void ended(String cause) {
    if (!outageLogged) {
      LOG.warn(
          "filterd: no session with the daemon at {}; retrying: {}", settings.address(), cause);
    }
    outageLogged = true;
    firstAttempt.countDown();
  }

  private static ManagedChannel newChannel(String address) {
    NettyChannelBuilder builder;
    // One small arena: the default has two for each core, and caches for each of the broker's
    // threads.
    var allocator =
        new PooledByteBufAllocator(true, 1, 1, PAGE_BYTES, PAGES_IN_CHUNK_LOG2, 0, 0, false);
    Metrics.memory(
        "transport",
        () -> allocator.metric().usedDirectMemory() + allocator.metric().usedHeapMemory());
    if (address.startsWith("unix:")) {
      var path = UnixDomainSocketAddress.of(address.replaceFirst("^unix:(//)?", ""));
      builder =
          NettyChannelBuilder.forAddress(path, InsecureChannelCredentials.create())
              .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
              .withOption(ChannelOption.SO_KEEPALIVE, null)
              .withOption(ChannelOption.SO_SNDBUF, SOCKET_BUFFER_BYTES)
              .overrideAuthority("localhost");
    } else {
      String target = "dns:///" + (address.startsWith(":") ? "127.0.0.1" : "") + address;
      builder =
          NettyChannelBuilder.forTarget(target, InsecureChannelCredentials.create())
              .channelType(NioSocketChannel.class);
    }
    // A loop of our own: the broker's may be waiting for the monitor that a filter call holds.
    return builder
        .eventLoopGroup(new NioEventLoopGroup(1, Threads.named("filterd-grpc")))
        .withOption(ChannelOption.ALLOCATOR, allocator)
        .directExecutor()
        .disableRetry()
        .proxyDetector(target -> null)
        .flowControlWindow(FLOW_WINDOW_BYTES)
        .maxInboundMessageSize(MAX_RESPONSE_BYTES)
        .keepAliveTime(30, TimeUnit.SECONDS)
        .build();
  }
}
