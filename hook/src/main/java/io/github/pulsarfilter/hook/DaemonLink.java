package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Welcome;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a connection to the daemon, and knows whether the daemon is there. It asks on a session
 * that carries no work, and so tells a daemon that hangs from one that is busy with a tenant.
 */
final class DaemonLink {
  private static final Logger LOG = LoggerFactory.getLogger(DaemonLink.class);

  /** The first connection also loads gRPC's classes, which a cold broker does slowly. */
  private static final long FIRST_CONNECTION_SECONDS = 5;

  private static final int MAX_CAUSES = 8;

  private record Connection(ManagedChannel channel, Session control) {}

  private record Ping(CompletableFuture<?> answer, long sentAt) {}

  final long timeoutNanos;
  private final Settings settings;
  private final CountDownLatch firstAttempt = new CountDownLatch(1);
  private Channels channels;
  private volatile Connection connection;
  private Ping ping = new Ping(CompletableFuture.completedFuture(null), 0);
  private volatile CompletableFuture<?> overduePing = ping.answer;
  private final Set<String> causesLogged = new HashSet<>();

  DaemonLink(Settings settings) {
    this.settings = settings;
    this.timeoutNanos = TimeUnit.MILLISECONDS.toNanos(settings.timeoutMillis());
  }

  /** Fails at once if the daemon is away, or has been silent since it missed a deadline. */
  void requireAnswering() throws Undecided {
    if (firstAttempt.getCount() > 0) {
      try {
        firstAttempt.await(FIRST_CONNECTION_SECONDS, TimeUnit.SECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      firstAttempt.countDown();
    }
    if (!isAnswering()) {
      throw new Undecided(
          "daemon_away",
          "the daemon at " + settings.address() + " is not answering",
          this::isAnswering);
    }
  }

  boolean isAnswering() {
    Connection current = connection;
    return current != null && current.control.isOpen() && overduePing.isDone();
  }

  /** Call only once the daemon has answered. */
  Session openSession() {
    return Session.open(connection.channel, settings.forDaemon());
  }

  /** Asks whether the daemon is alive, since an answer is slow to come. */
  synchronized void suspect() {
    if (ping.answer.isDone()) {
      ping = new Ping(connection.control.judge(Judge.newBuilder()), System.nanoTime());
    }
  }

  /** If the daemon has not even said that it is alive, nobody waits for it until it does. */
  synchronized void missedDeadline() {
    if (System.nanoTime() - ping.sentAt >= timeoutNanos / 2) {
      overduePing = ping.answer;
    }
  }

  /** Runs every so often, on one thread. */
  void maintain() {
    Connection old = connection;
    if (old != null && !old.control.hasEnded()) {
      return;
    }
    if (old != null) {
      old.channel.shutdownNow();
    }
    try {
      if (channels == null) {
        channels = new Channels(settings);
      }
      // A new channel, since gRPC's own back-off grows to minutes.
      ManagedChannel channel = channels.open();
      Session control = Session.open(channel, settings.forDaemon());
      connection = new Connection(channel, control);
      control.welcome.thenAccept(this::opened);
      control.end.thenAccept(this::ended);
    } catch (IOException | IllegalArgumentException e) {
      ended(e.getMessage());
    }
  }

  private synchronized void opened(Welcome welcome) {
    LOG.info("filterd: connected to the daemon at {}", settings.address());
    welcome.getWarningsList().forEach(warning -> LOG.error("filterd: {}", warning));
    causesLogged.clear();
    firstAttempt.countDown();
  }

  private synchronized void ended(String cause) {
    // A refused connection may turn into a refused certificate, which must not go unsaid.
    if (causesLogged.size() < MAX_CAUSES && causesLogged.add(cause)) {
      LOG.warn(
          "filterd: no session with the daemon at {}; retrying: {}", settings.address(), cause);
    }

    firstAttempt.countDown();
  }
}
