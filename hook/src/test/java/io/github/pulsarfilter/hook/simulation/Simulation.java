package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.TestLog;
import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.daemon.DaemonLink;
import io.github.pulsarfilter.hook.dispatch.Filters;
import io.github.pulsarfilter.hook.dispatch.Insight;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Settings;
import io.github.pulsarfilter.hook.model.Settings.Feature;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.simulation.SimConsumer.Acks;
import io.github.pulsarfilter.hook.simulation.SimConsumer.Options;
import io.github.pulsarfilter.hook.simulation.World.SimThread;
import io.github.pulsarfilter.hook.telemetry.SubscriptionCollector;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import org.slf4j.helpers.MessageFormatter;

/** Runs one schedule: the real plugin, on a simulated broker and with a simulated daemon. */
final class Simulation {
  /** Longer than the plugin waits for a last chunk, or for a consumer's first acknowledgement. */
  private static final long REST_NANOS = 310_000 * World.MILLI;

  /** Enough for a daemon that is away, and for some failed reads in a row. */
  private static final long COUNT_NANOS = 30_000 * World.MILLI;

  final World world;
  final Setup setup;
  final Log log;
  final Filters filters;
  final Actions actions;
  final List<World.SimThread> dispatcherThreads = new ArrayList<>();

  /**
   * For each subscription and entry, the members that a program has processed or a selector has
   * missed.
   */
  final List<Map<Integer, Integer>> settled = List.of(new HashMap<>(), new HashMap<>());

  private final Schedule schedule;
  private final SimDaemon daemon;
  private final boolean keepsRecords;

  Simulation(Schedule schedule, boolean traced) {
    this.schedule = schedule;
    world = new World(schedule.seed(), traced);
    setup = schedule.setup();

    log = new Log(setup.ledgerSize());
    daemon = new SimDaemon(world, log, setup.startsWithModel());
    actions = new Actions(this, daemon);
    setup.types().forEach(type -> dispatcherThreads.add(world.new SimThread(true)));
    Settings settings = setup.settings();
    Broker broker =
        new Broker(
            settings,
            world,
            world,
            new NoSchemas(),
            () ->
                actions.topic.subscriptions.stream()
                    .filter(each -> Keys.statesSelector(each.storedProperties()))
                    .<Subscription>map(each -> each)
                    .toList(),
            (entry, view, known) -> new byte[1],
            EnumSet.allOf(Feature.class),
            Setup.RESCHEDULE_MILLIS,
            setup.keepsAckSets(),
            false);
    DaemonLink link = new DaemonLink(settings, world, null, () -> socket -> daemon);
    keepsRecords = broker.obstacleTo(Feature.BACKLOG) == null;
    filters = new Filters(broker, link, new SubscriptionCollector(10), each -> true);
    link.maintain();
    repeat(world.new SimThread(true), DaemonLink.MAINTAIN_MILLIS, link::maintain);
    repeat(world.upkeep, Filters.TICK_MILLIS, filters::tick);
    actions.load();
    world.afterEachStep =
        () -> actions.topic.subscriptions.forEach(each -> each.invariants.afterEachStep());
  }

  private static void repeat(World.SimThread thread, long millis, Runnable task) {
    thread.after(
        millis,
        null,
        () -> {
          task.run();
          repeat(thread, millis, task);
        });
  }

  /** Returns what went wrong, or null. */
  String run() {
    TestLog.LISTENER.set(this::logged);
    new Player(schedule, this).playFrom(0);
    world.runUntil(Long.MAX_VALUE - 1, () -> actions.due == 0);
    if (keepsRecords) {
      actions.topic.subscriptions.forEach(this::awaitATrueCount);
    }
    comeToRest();
    TestLog.LISTENER.remove();
    return world.failure;
  }

  private void logged(String pattern, Object[] arguments, Throwable fault) {
    String line = pattern + (arguments != null ? Arrays.toString(arguments) : "");
    world.trace(
        () ->
            "log: "
                + MessageFormatter.basicArrayFormat(pattern, arguments)
                    .replaceFirst("filterd: (\\[persistent\\S* )?", ""));
    world.unexpected(fault);
    world.require(
        world.storingMayFail || !line.contains("properties cannot be stored"),
        () -> "no dispatch waits for the plugin's own threads: " + line);
    world.require(
        !line.matches(".*(reading ahead pauses|judging the backlog waits).*")
            || line.matches(
                ".*(the ledger cannot be read|judging the backlog waits.*the session ended).*"),
        () -> "no fault: " + line);
  }

  /** Even before it is judged, a backlog with a match never counts as empty. */
  private void awaitATrueCount(SimSubscription subscription) {
    long deadline = world.now + COUNT_NANOS;
    while (world.failure == null && Keys.statesSelector(subscription.storedProperties())) {
      long count = Insight.matchingBacklog(filters, subscription);
      String unsafe = count < 0 ? null : subscription.invariants.miscounted(count, false);
      String wrong = subscription.invariants.miscounted(count, true);
      world.require(unsafe == null, () -> unsafe);
      world.require(wrong == null || world.now < deadline, () -> wrong);
      if (wrong == null) {
        return;
      }
      world.runUntil(world.now + 100 * World.MILLI, () -> false);
    }
  }

  /** Mends what may rightly stop delivery, as little as it can, and waits for the rest. */
  private void comeToRest() {
    world.random = new SplittableRandom(~schedule.seed());
    actions.say(() -> "all is mended");
    world.faultIn = 0;
    actions.mended = true;
    world.crowdedFrom = Long.MAX_VALUE;
    while (!actions.unfinishedChunks.isEmpty()) {
      actions.publishChunks(StoredEntry.CHUNKS, world.random);
    }
    if (!daemon.hasModel && world.chance(2)) {
      actions.restartDaemon(0, true);
    } else if (!daemon.hasModel) {
      actions.changeModel(true);
    }
    actions.topic.subscriptions.forEach(this::mend);
    world.runUntil(Long.MAX_VALUE - 1, () -> actions.due == 0);
    // A long backlog takes its time, so the wait ends only when nothing more is acknowledged.
    int acknowledged = -1;
    for (long deadline = 0; world.failure == null && unfinished() != null; ) {
      int now =
          actions.topic.subscriptions.stream()
              .mapToInt(each -> each.cursor.acknowledged.cardinality())
              .sum();
      deadline = now != acknowledged ? world.now + REST_NANOS : deadline;
      acknowledged = now;
      world.require(world.now < deadline, this::unfinished);
      world.runUntil(world.now + 100 * World.MILLI, () -> false);
    }
  }

  private void mend(SimSubscription subscription) {
    if (subscription.invariants.selector().kind() == Selector.Kind.BROKEN
        || subscription.storedProperties().containsKey(Keys.DRY_RUN)) {
      actions.select(
          subscription,
          new Selector(subscription.invariants.selector().values() & 0xffff, Selector.Kind.PLAIN),
          false,
          false);
    }
    boolean steers = subscription.type() == SubType.SHARED && setup.has(Feature.STEERING);
    boolean someStays = false;
    for (SimConsumer consumer : subscription.consumers) {
      consumer.paused = false;
      world.clients.execute(() -> consumer.consume(Integer.MAX_VALUE));
      Selector.Kind kind = consumer.options.selector().kind();
      // Off a steered queue, a consumer's own selector can rightly leave an entry waiting for good.
      boolean stays =
          kind == Selector.Kind.NONE
              || (kind != Selector.Kind.BROKEN
                  && (steers
                      || subscription.type() == SubType.EXCLUSIVE && consumer.options.drops()));
      someStays |= stays;
      if (!stays) {
        actions.leave(subscription, consumer);
      }
    }
    if (!someStays) {
      actions.join(
          subscription.number,
          new Options(Selector.NONE, 10, Acks.WHOLE, false, false),
          100,
          List.of());
    }
  }

  private String unfinished() {
    return actions.topic.subscriptions.stream()
        .map(each -> each.invariants.unfinished())
        .filter(Objects::nonNull)
        .findAny()
        .orElse(null);
  }
}
