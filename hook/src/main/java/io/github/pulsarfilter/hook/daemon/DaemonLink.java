package io.github.pulsarfilter.hook.daemon;

import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Undecided;
import io.github.pulsarfilter.hook.model.Undecided.Reason;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.hook.telemetry.Threads;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Welcome;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a connection to the daemon, and knows whether the daemon is there. It asks on a session
 * that carries no work, and so tells a daemon that hangs from one that is busy with a tenant.
 */
public final class DaemonLink {
  private static final Logger LOG = LoggerFactory.getLogger(DaemonLink.class);

  /**
   * The first connection also starts the daemon and loads gRPC, which a cold broker does slowly.
   */
  private static final long FIRST_CONNECTION_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** A bundled daemon that is silent for this many deadlines is replaced. */
  private static final int HUNG_DEADLINES = 10;

  private static final long LEAST_HUNG_MILLIS = 5000;
  public static final long MAINTAIN_MILLIS = 200;

  private static final int MAX_CAUSES = 8;

  /** Makes a new channel: to the bundled daemon's socket, or if that is null, to the address. */
  public interface Dialer {
    ManagedChannel open(Path bundledSocket) throws IOException;
  }

  private record Connection(ManagedChannel channel, Session control, SharedMemory memory) {}

  private record Ping(CompletableFuture<?> answer, long sentAt) {}

  public final long timeoutNanos;
  private final Settings settings;
  private final BundledDaemon bundled; // null if the daemon is run by others
  private final String name;
  private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();
  private final Clock clock;
  private final Supplier<Dialer> newDialer;
  private final long startedAt;
  private long silentMillis;
  private Dialer dialer;
  private volatile String lastFault = "";
  private volatile Connection connection;
  private Ping ping = new Ping(CompletableFuture.completedFuture(null), 0);
  private volatile CompletableFuture<?> overduePing = ping.answer;
  private final Set<String> causesLogged = new HashSet<>();

  /** The dialer is made on the thread that maintains the link, since that loads gRPC. */
  public DaemonLink(
      Settings settings, Clock clock, BundledDaemon bundled, Supplier<Dialer> newDialer) {
    this.clock = clock;
    this.startedAt = clock.nanos();
    this.newDialer = newDialer;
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
   * Returns null unless the daemon is away, or has been silent since it missed a deadline.
   *
   * @param mayPause the caller can put its entry back until the first connection is made
   * @param persistent if not, the caller is one of the broker's network threads
   */
  public Undecided obstacle(boolean mayPause, boolean persistent) {
    if (!firstAttempt.isDone()) {
      // Network threads wait for one ordinary deadline, all together.
      long most =
          persistent ? FIRST_CONNECTION_NANOS : Math.min(timeoutNanos, FIRST_CONNECTION_NANOS);
      long left = startedAt + most - clock.nanos();
      if (mayPause && left > 0) {
        return Undecided.pending(firstAttempt, left);
      }
      clock.await(firstAttempt, left);
    }
    return isAnswering()
        ? null
        : new Undecided(Reason.DAEMON_AWAY, name + " is not answering", this::isAnswering);
  }

  /** Says why the last connection ended, or nothing if one has been made since. */
  public String lastFault() {
    return lastFault;
  }

  public boolean isAnswering() {
    Connection current = connection;
    return current != null && current.control.isOpen() && overduePing.isDone();
  }

  /** Returns an object that changes with each new connection. */
  public Object connectionIdentity() {
    return connection;
  }

  /** Call only once the daemon has answered. */
  public Session openSession() {
    Connection current = connection;
    return Session.open(current.channel, settings.forDaemon(), current.memory, false);
  }

  /** Asks whether the daemon is alive, since an answer is slow to come. */
  public synchronized void suspect() {
    if (ping.answer.isDone()) {
      ping = new Ping(connection.control.judge(Judge.newBuilder()), clock.nanos());
    }
  }

  /** If the daemon has not even said that it is alive, nobody waits for it until it does. */
  public synchronized void missedDeadline() {
    if (clock.nanos() - ping.sentAt >= timeoutNanos / 2) {
      overduePing = ping.answer;
    }
  }

  /** Runs every {@link #MAINTAIN_MILLIS}, on one thread. */
  public void maintain() {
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
      dialer = dialer != null ? dialer : newDialer.get();
      if (bundled != null && socket == null) {
        return;
      }
      // A new channel, since gRPC's own back-off grows to minutes.
      ManagedChannel channel = dialer.open(socket);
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

  /**
   * Counts turns, not time, so that a pause of the broker's own is not blamed on the daemon. One
   * that hangs before it has opened its socket is not replaced, and must be killed by hand.
   */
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
    lastFault = "";
    firstAttempt.complete(null);
  }

  private String remedyFor(String cause) {
    return settings.address().startsWith("unix:")
            && String.valueOf(cause).contains("Permission denied")
        ? ". Run the daemon as the broker's user, or in its group with --socket-mode 0660"
        : "";
  }

  private synchronized void ended(String cause) {
    lastFault = String.valueOf(cause);
    // A refused connection may turn into a refused certificate, which must not go unsaid.
    if (causesLogged.size() < MAX_CAUSES && causesLogged.add(cause)) {
      LOG.warn("filterd: no session with {}; retrying: {}{}", name, cause, remedyFor(cause));
    }
    if (bundled == null) { // a bundled one may have made its socket and not yet listen
      firstAttempt.complete(null);
    }
  }
}
