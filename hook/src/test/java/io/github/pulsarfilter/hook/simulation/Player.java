package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.simulation.Schedule.Event;
import io.github.pulsarfilter.hook.simulation.Setup.Focus;
import io.github.pulsarfilter.hook.simulation.SimConsumer.Acks;
import io.github.pulsarfilter.hook.simulation.SimConsumer.Options;
import java.util.List;
import java.util.SplittableRandom;

/** Turns a schedule's events into actions, and draws their details from each event's seed. */
final class Player {
  private final Schedule schedule;
  private final Actions actions;
  private final World world;
  private final Setup setup;
  private final Log log;

  Player(Schedule schedule, Simulation simulation) {
    this.schedule = schedule;
    actions = simulation.actions;
    world = simulation.world;
    setup = simulation.setup;
    log = simulation.log;
  }

  void playFrom(int next) {
    if (next < schedule.events().size()) {
      Event event = schedule.events().get(next);
      actions.later(
          event.afterMillis(),
          null,
          () -> {
            world.random = new SplittableRandom(event.seed());
            play(event.kind(), new SplittableRandom(~event.seed()));
            playFrom(next + 1);
          });
    }
  }

  private void play(Schedule.Kind kind, SplittableRandom random) {
    SimSubscription subscription =
        actions.topic.subscriptions.get(random.nextInt(setup.types().size()));
    SimConsumer consumer =
        subscription.consumers.isEmpty()
            ? null
            : subscription.consumers.get(random.nextInt(subscription.consumers.size()));
    int number = subscription.number;
    switch (kind) {
      case PUBLISH -> actions.publish(1 + random.nextInt(6), random);
      case PUBLISH_BACKLOG ->
          actions.publish(20 + random.nextInt(random.nextInt(4) == 0 ? 200 : 40), random);
      case PUBLISH_CHUNK -> actions.publishChunks(1 + random.nextInt(StoredEntry.CHUNKS), random);
      case OUTAGE -> {
        actions.disconnectFor(subscription, 400 + random.nextInt(800));
        actions.later(70, null, () -> actions.publish(20 + random.nextInt(120), random));
      }
      case JOIN -> actions.join(number, optionsFor(subscription.type(), random), 0, List.of());
      case SEEK ->
          actions.seek(
              subscription,
              random.nextBoolean() ? 0 : random.nextInt(log.size() + 1),
              reconnectMillis(random));
      case UNLOAD -> actions.unload(reconnectMillis(random));
      case CHANGE_SELECTOR ->
          actions.select(
              subscription,
              random.nextInt(8) == 0 ? Selector.NONE : selector(random),
              random.nextInt(20) == 0,
              random.nextInt(4) > 0);
      case ANALYSE -> {
        actions.say(() -> "the backlog of " + subscription.name() + " is analysed");
        subscription.analyses++;
        world.ledger.execute(
            () -> subscription.analyse(subscription.cursor.acknowledged.nextClearBit(0), 30));
      }
      case ANSWER_LATE -> {
        long millis = List.of(10, 40, 300, 1200, 2500).get(random.nextInt(5));
        actions.say(() -> "the daemon answers nothing for " + millis + " ms");
        actions.daemon.stall(millis);
      }
      case FAULT -> world.faultIn = 1 + random.nextInt(12);
      case RESTART_DAEMON -> actions.restartDaemon(random.nextInt(600), random.nextInt(4) > 0);
      case CHANGE_MODEL -> actions.changeModel(random.nextInt(4) > 0);
      case LEAP -> {
        actions.say(() -> "the machine sleeps for a minute");
        world.storingMayFail = true;
        world.now += 61_000 * World.MILLI;
      }
      default -> {
        if (consumer != null) {
          playOn(subscription, consumer, kind, random);
        }
      }
    }
  }

  private void playOn(
      SimSubscription subscription,
      SimConsumer consumer,
      Schedule.Kind kind,
      SplittableRandom random) {
    actions.say(() -> consumer + ": " + kind);
    switch (kind) {
      case FLOW -> consumer.flow(1 + random.nextInt(5));
      case PAUSE -> consumer.paused = true;
      case ACKNOWLEDGE -> world.clients.execute(() -> consumer.consume(1 + random.nextInt(10)));
      case NACK -> consumer.nackAll();
      case LEAVE -> actions.leave(subscription, consumer);
      case RECONNECT -> actions.reconnect(subscription, consumer);
      default -> throw new IllegalArgumentException(kind.name());
    }
  }

  /** A client's backoff: at once, as usual, or about when the plugin retires an idle filter. */
  private long reconnectMillis(SplittableRandom random) {
    return List.of(1, 100, 1950 + random.nextInt(200))
        .get(setup.focus() == Focus.RETIREMENT ? 2 : random.nextInt(3));
  }

  private Selector selector(SplittableRandom random) {
    int values =
        setup.focus() != Focus.LATE_ACKS && random.nextBoolean()
            ? 1 << random.nextInt(16)
            : random.nextInt(1 << 16);
    int kind = setup.focus() == Focus.MODELS ? random.nextInt(6, 13) : random.nextInt(16);
    return new Selector(
        values,
        kind < 10
            ? Selector.Kind.PLAIN
            : kind < 13
                ? Selector.Kind.NEEDS_MODEL
                : kind < 15 ? Selector.Kind.READS_CLOCK : Selector.Kind.BROKEN);
  }

  private Options optionsFor(SubType type, SplittableRandom random) {
    boolean selects = setup.ownSelectors() && random.nextInt(type == SubType.SHARED ? 6 : 2) > 0;
    return new Options(
        selects ? selector(random) : Selector.NONE,
        List.of(1, 3, 10, 1000).get(random.nextInt(4)),
        setup.focus() == Focus.LATE_ACKS && random.nextBoolean()
            ? Acks.BY_INDEX
            : Acks.values()[random.nextInt(Acks.values().length)],
        random.nextInt(8) < (type == SubType.SHARED ? 1 : 6),
        !type.acksIndividually() && random.nextBoolean());
  }
}
