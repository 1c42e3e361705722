package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.simulation.Setup.Focus;
import io.github.pulsarfilter.hook.simulation.SimConsumer.Options;
import io.github.pulsarfilter.hook.simulation.SimConsumer.Received;
import io.github.pulsarfilter.hook.simulation.World.SimThread;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/** What producers, consumers and operators do to the simulated broker. */
final class Actions {
  private static final int MAX_CONSUMERS = 4;

  final SimDaemon daemon;
  final List<StoredEntry> unfinishedChunks = new ArrayList<>();
  SimTopic topic;

  /** Counts those that have been begun and are not done. */
  int due;

  boolean mended;

  private final Simulation simulation;
  private final World world;
  private final Setup setup;
  private final Log log;
  private final World.SimThread users;
  private int serial;

  Actions(Simulation simulation, SimDaemon daemon) {
    this.simulation = simulation;
    this.daemon = daemon;
    world = simulation.world;
    setup = simulation.setup;
    log = simulation.log;
    users = world.new SimThread(false);
  }

  void later(long millis, World.Monitor monitor, Runnable action) {
    due++;
    users.after(
        millis,
        monitor,
        () -> {
          action.run();
          due--;
        });
  }

  void say(Supplier<String> what) {
    world.trace(() -> "* " + what.get());
  }

  void publish(int count, SplittableRandom random) {
    int from = log.size();
    boolean batches = setup.focus() == Focus.LATE_ACKS || random.nextInt(4) == 0;
    for (int i = 0; i < count; i++) {
      int members =
          random.nextInt(30) == 0
              ? 0
              : batches ? 2 + random.nextInt(setup.focus() == Focus.LATE_ACKS ? 7 : 3) : 1;
      long expiresAt = random.nextInt(25) == 0 ? world.millis() + random.nextInt(1500) : 0;
      log.append(random.ints(members, 0, 16).toArray(), random.nextInt(4), expiresAt, null);
    }
    if (random.nextBoolean()) {
      log.cached.clear();
    }
    written(from);
  }

  void publishChunks(int count, SplittableRandom random) {
    int from = log.size();
    if (unfinishedChunks.isEmpty() || (unfinishedChunks.size() < 3 && random.nextInt(3) == 0)) {
      log.append(new int[] {random.nextInt(16)}, random.nextInt(4), 0, new ArrayList<>());
      unfinishedChunks.add(log.get(from));
    }
    StoredEntry first = unfinishedChunks.get(random.nextInt(unfinishedChunks.size()));
    while (log.size() < from + count && first.chunks().size() < StoredEntry.CHUNKS) {
      log.append(first.values(), first.key(), 0, first.chunks());
    }
    unfinishedChunks.removeIf(each -> each.chunks().size() == StoredEntry.CHUNKS);
    written(from);
  }

  private void written(int from) {
    say(
        () ->
            "published: "
                + (log.size() - from > 6
                    ? "#" + from + " to #" + (log.size() - 1)
                    : log.entries.subList(from, log.size())));
    log.afterNextWrite.forEach(world.ledger::execute);
    log.afterNextWrite.clear();
    topic.subscriptions.forEach(each -> each.dispatcher().written());
  }

  void select(SimSubscription subscription, Selector selector, boolean dryRun, boolean exact) {
    say(
        () ->
            subscription.name()
                + " has "
                + selector
                + (dryRun ? ", in a dry run" : "")
                + (exact ? ", exact" : "")
                + (selector.values() % 3 == 1 ? ", and drops early" : ""));
    Map<String, String> properties = selector.settings();
    properties.put(Keys.EXACT, "" + exact);
    if (selector.values() % 3 == 1) {
      properties.put(Keys.DROP_EARLY, "true");
    }
    if (dryRun) {
      properties.put(Keys.DRY_RUN, "true");
    }
    subscription.setProperties(properties);
  }

  void restartDaemon(long millis, boolean withModel) {
    say(
        () ->
            "the daemon restarts, in "
                + millis
                + " ms and "
                + (withModel ? "with" : "without")
                + " the model");
    daemon.restart(millis, withModel);
  }

  void changeModel(boolean present) {
    say(() -> present ? "the model is written" : "the model is deleted");
    daemon.changeModel(present);
  }

  /** The batches in hand are from its earlier connection. */
  void join(int number, Options options, long millis, List<Received> inHand) {
    later(
        millis,
        null,
        () -> {
          SimSubscription subscription = topic.subscriptions.get(number);
          later(
              0,
              subscription.dispatcher().monitor,
              () -> {
                if (!subscription.exists()) {
                  join(number, options, 1, inHand);
                } else if (subscription.consumers.size()
                    < (subscription.type() == SubType.EXCLUSIVE ? 1 : MAX_CONSUMERS)) {
                  SimConsumer consumer = new SimConsumer(subscription, serial++, options);
                  say(() -> consumer + " joins: " + options);
                  subscription.dispatcher().add(consumer);
                  consumer.paused = !mended && !inHand.isEmpty();
                  inHand.forEach(each -> finishLate(consumer, each));
                  world.clients.after(
                      world.chance(5) ? 200 : 0,
                      null,
                      () -> consumer.flowFirst(options.queueSize()));
                }
              });
        });
  }

  private void finishLate(SimConsumer consumer, Received inHand) {
    due++;
    world.clients.after(
        world.random.nextInt(300),
        null,
        () -> {
          if (consumer.isConnected() && !inHand.unprocessed().isEmpty()) {
            consumer.process(inHand);
            finishLate(consumer, inHand);
          }
          due--;
        });
  }

  void reconnect(SimSubscription subscription, SimConsumer consumer) {
    later(
        0,
        subscription.dispatcher().monitor,
        () -> {
          if (consumer.isConnected()) {
            say(() -> consumer + " is disconnected");
            disconnect(subscription, consumer, 100);
          }
        });
  }

  void leave(SimSubscription subscription, SimConsumer consumer) {
    later(
        0,
        subscription.dispatcher().monitor,
        () -> {
          if (consumer.isConnected()) {
            subscription.dispatcher().remove(consumer);
          }
        });
  }

  void disconnectFor(SimSubscription subscription, long millis) {
    later(
        0,
        subscription.dispatcher().monitor,
        () -> {
          say(() -> "the consumers of " + subscription.name() + " are away for " + millis + " ms");
          disconnectAll(subscription, millis);
        });
  }

  private void disconnectAll(SimSubscription subscription, long reconnectMillis) {
    List.copyOf(subscription.consumers)
        .forEach(consumer -> disconnect(subscription, consumer, reconnectMillis));
  }

  private void disconnect(
      SimSubscription subscription, SimConsumer consumer, long reconnectMillis) {
    subscription.dispatcher().remove(consumer);
    if (setup.focus() == Focus.RETIREMENT) {
      world.crowdedFrom = world.now + 1900 * World.MILLI;
    }
    join(subscription.number, consumer.options, reconnectMillis, consumer.inHand());
  }

  void seek(SimSubscription subscription, int index, long reconnectMillis) {
    later(
        0,
        subscription.dispatcher().monitor,
        () -> {
          say(() -> subscription.name() + " is reset to #" + index);
          disconnectAll(subscription, reconnectMillis);
          subscription.cursor.reset(index);
          subscription.dispatcher().deleted(index);
          subscription.invariants.seeking();
        });
  }

  void unload(long reconnectMillis) {
    later(
        0,
        null,
        () -> {
          if (topic.subscriptions.stream()
              .anyMatch(each -> each.dispatcher().monitor.holder != null)) {
            unload(reconnectMillis);
            return;
          }
          say(() -> "the topic is unloaded");
          SimTopic old = topic;
          old.loaded = false;
          log.cached.clear();
          load();
          for (SimSubscription before : old.subscriptions) {
            disconnectAll(before, reconnectMillis);
            SimSubscription after = topic.subscriptions.get(before.number);
            after.cursor.acknowledged.or(before.cursor.acknowledged);
            after.setProperties(before.storedProperties());
          }
        });
  }

  void load() {
    topic = new SimTopic(world, log, serial++);
    for (int number = 0; number < setup.types().size(); number++) {
      topic.subscriptions.add(new SimSubscription(simulation, topic, number));
    }
  }
}
