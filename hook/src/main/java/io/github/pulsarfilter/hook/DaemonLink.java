package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Welcome;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a connection to the daemon, and knows whether the daemon is there. It asks on a session
 * that carries no work, and so tells a daemon that hangs from one that is busy with a tenant.
 */
final class DaemonLink {
  private static final Logger LOG = LoggerFactory.getLogger(DaemonLink.class);

  /**
   * The first connection also starts the daemon and loads gRPC, which a cold broker does slowly.
   */
  private static final long FIRST_CONNECTION_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** A bundled daemon that is silent for this many deadlines is replaced. */
  private static final int HUNG_DEADLINES = 10;

  private static final long LEAST_HUNG_MILLIS = 5000;
  static final long MAINTAIN_MILLIS = 200;

  private static final int MAX_CAUSES = 8;

  private record Connection(ManagedChannel channel, Session control, SharedMemory memory) {}

  private record Ping(CompletableFuture<?> answer, long sentAt) {}

  final long timeoutNanos;
  private final Settings settings;
  private final BundledDaemon bundled; // null if the daemon is run by others
  private final String name;
  private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();
  private final long startedAt = System.nanoTime();
  private final long firstDeadline = startedAt + FIRST_CONNECTION_NANOS;
  private long silentMillis;
  private Channels channels;
  private volatile Connection connection;
  private Ping ping = new Ping(CompletableFuture.completedFuture(null), 0);
  private volatile CompletableFuture<?> overduePing = ping.answer;
  private final Set<String> causesLogged = new HashSet<>();

  DaemonLink(Settings settings, BundledDaemon bundled) {
    this.settings = settings;
    this.bundled = bundled;
    this.name = bundled != null ? "the bundled daemon" : "the daemon at " + settings.address();
    this.timeoutNanos = TimeUnit.MILLISECONDS.toNanos(settings.timeoutMillis());
    Metrics.memory("shared", () -> connection != null ? connection.memory.bytes() : 0);
    if (bundled != null) {
      bundled.firstFailure.thenAccept(firstAttempt::complete);
    }
  }

  /**
   * Fails at once if the daemon is away, or has been silent since it missed a deadline.
   *
   * @param mayPause the caller can put its entry back until the first connection is made
   * @param persistent if not, the caller is one of the broker's network threads
   */
  void requireAnswering(boolean mayPause, boolean persistent) throws Undecided {
    if (!firstAttempt.isDone() && !persistent) {
      // One ordinary deadline for all such entries together. A copy, since the others wait on.
      long left = startedAt + Math.min(timeoutNanos, FIRST_CONNECTION_NANOS) - System.nanoTime();
      if (left > 0) {
        firstAttempt.copy().completeOnTimeout(null, left, TimeUnit.NANOSECONDS).join();
      }
    } else if (!firstAttempt.isDone()) {
      long left = firstDeadline - System.nanoTime();
      if (mayPause && left > 0) {
        throw Undecided.onItsWay(firstAttempt, firstDeadline);
      }
      firstAttempt.completeOnTimeout(null, left, TimeUnit.NANOSECONDS).join();
    }
    if (!isAnswering()) {
      throw new Undecided("daemon_away", name + " is not answering", this::isAnswering);
    }
  }

  boolean isAnswering() {
    Connection current = connection;
    return current != null && current.control.isOpen() && overduePing.isDone();
  }

  /** Returns an object that changes with each new connection. */
  Object connectionIdentity() {
    return connection;
  }

  /** Call only once the daemon has answered. */
  Session openSession() {
    Connection current = connection;
    return Session.open(current.channel, settings.forDaemon(), current.memory, false);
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

  /** Runs every {@link #MAINTAIN_MILLIS}, on one thread. */
  void maintain() {
    Path socket = bundled != null ? bundled.socket() : null;
    replaceIfHung(socket != null && !isAnswering());
    Connection old = connection;
    if (old != null && !old.control.hasEnded()) {
      return;
    }
    if (old != null) {
      old.channel.shutdownNow();
      old.memory.close();
    }
    try {
      if (channels == null) {
        channels = new Channels(settings);
      }
      if (bundled != null && socket == null) {
        return;
      }
      // A new channel, since gRPC's own back-off grows to minutes.
      ManagedChannel channel = socket != null ? channels.open(socket) : channels.open();
      SharedMemory memory = new SharedMemory();
      Session control =
          Session.open(channel, settings.forDaemon(), memory, settings.sharedMemory());
      connection = new Connection(channel, control, memory);
      control.welcome.thenAccept(welcome -> Threads.logFaults(() -> memory.open(welcome)));
      control.welcome.thenAccept(this::opened);
      control.end.thenAccept(this::ended);
    } catch (IOException | IllegalArgumentException e) {
      ended(e.getMessage());
    }
  }

  /** Counts turns, not time, so that a pause of the broker's own is not blamed on the daemon. */
  private void replaceIfHung(boolean silent) {
    silentMillis = silent ? silentMillis + MAINTAIN_MILLIS : 0;
    if (silentMillis >= Math.max(LEAST_HUNG_MILLIS, HUNG_DEADLINES * settings.timeoutMillis())) {
      LOG.error("filterd: {} has not answered for {} ms; ending it", name, silentMillis);
      silentMillis = 0;
      bundled.replace();
    }
  }

  private synchronized void opened(Welcome welcome) {
    LOG.info("filterd: connected to {}", name);
    welcome.getWarningsList().forEach(warning -> LOG.error("filterd: {}", warning));
    causesLogged.clear();
    firstAttempt.complete(null);
  }

  private String remedyFor(String cause) {
    return settings.address().startsWith("unix:")
            && String.valueOf(cause).contains("Permission denied")
        ? ". Run the daemon as the broker's user, or in its group with --socket-mode 0660"
        : "";
  }

  private synchronized void ended(String cause) {
    // A refused connection may turn into a refused certificate, which must not go unsaid.
    if (causesLogged.size() < MAX_CAUSES && causesLogged.add(cause)) {
      LOG.warn("filterd: no session with {}; retrying: {}{}", name, cause, remedyFor(cause));
    }
    if (bundled == null) { // a bundled one may have made its socket and not yet listen
      firstAttempt.complete(null);
    }
  }
}
