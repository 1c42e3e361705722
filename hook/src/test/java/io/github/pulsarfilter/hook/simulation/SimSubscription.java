package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.AckSets;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.dispatch.Filters;
import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Outgoing;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.SubType;
import io.github.pulsarfilter.hook.model.Verdict;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** A subscription of one load of the topic. It calls the filter as a dispatcher would. */
final class SimSubscription implements Subscription {
  /** An entry as the filter sees it. */
  final class SimEntry implements Entry {
    final int index;
    private final boolean amongChunks;
    private boolean blanked;
    private BatchView view;
    private int tag;
    private int redeliveries = -1;

    SimEntry(int index, boolean amongChunks) {
      this.index = index;
      this.amongChunks = amongChunks;
    }

    /** The broker reads its own count only as it writes. */
    int redeliveries() {
      return redeliveries >= 0 ? redeliveries : dispatcher.redeliveries(position());
    }

    @Override
    public Position position() {
      return log.position(index);
    }

    @Override
    public ByteBuf data() {
      world.mayFault();
      return log.get(index).data();
    }

    @Override
    public boolean isAmongChunks() {
      return amongChunks;
    }

    @Override
    public boolean canBlank() {
      return true;
    }

    @Override
    public void blank() {
      world.mayFault();
      dispatcher.requireMonitor();
      blanked = true;
    }

    @Override
    public void unblank() {
      blanked = false;
    }

    @Override
    public boolean isBlanked() {
      return blanked;
    }

    @Override
    public boolean canSendAs() {
      return true;
    }

    @Override
    public void sendAs(Outgoing outgoing) {
      world.mayFault();
      view = outgoing.view();
      tag = outgoing.tag();
      if (!outgoing.keepsHeader()) {
        redeliveries = Math.min(dispatcher.redeliveries(position()), outgoing.maxRedeliveries());
      }
    }
  }

  final Simulation simulation;
  final World world;
  final Log log;
  final Setup setup;
  final Filters filters;
  final SimTopic topic;
  final int number;
  final List<SimConsumer> consumers = new ArrayList<>();
  final Invariants invariants;
  final SimCursor cursor;
  private final SimDispatcher dispatcher;

  private Map<String, String> properties = Map.of();
  int analyses;
  private long sent;

  SimSubscription(Simulation simulation, SimTopic topic, int number) {
    this.world = simulation.world;
    this.log = simulation.log;
    this.setup = simulation.setup;
    this.filters = simulation.filters;
    this.topic = topic;
    this.number = number;
    this.cursor = new SimCursor(this);
    this.simulation = simulation;
    this.invariants = new Invariants(this, simulation.settled.get(number));
    World.SimThread thread = simulation.dispatcherThreads.get(number);
    this.dispatcher =
        switch (type()) {
          case SHARED -> new SharedDispatcher(this, thread);
          case KEY_SHARED -> new KeySharedDispatcher(this, thread);
          default -> new SingleDispatcher(this, thread);
        };
    dispatcher.monitor.onEntry = invariants::enteringMonitor;
  }

  void setProperties(Map<String, String> updated) {
    properties = new HashMap<>(updated);
    invariants.propertiesChanged(updated);
  }

  Map<String, String> storedProperties() {
    return properties;
  }

  /** Does what JmsEntryFilter does. */
  private Verdict filter(SimConsumer consumer, SimEntry entry) {
    try {
      return filters.filter(this, consumer, entry);
    } catch (RuntimeException | Error fault) {
      world.unexpected(fault);
      return filters.afterFault(this, consumer, entry);
    }
  }

  /** Does what the broker's filterEntriesForConsumer and sendMessages do. */
  void send(List<Integer> indexes, SimConsumer consumer, boolean amongChunks) {
    List<Integer> rejected = new ArrayList<>();
    boolean outerIsFiltering = world.filtering;
    for (int index : indexes) {
      SimEntry entry = new SimEntry(index, amongChunks);
      // An analysis can take the consumer out of the context. Where only one is active, it is
      // known.
      boolean hidden = analyses > 0 && type().acksIndividually() && world.chance(3);
      invariants.offering(index, consumer);
      world.faulted = false;
      world.filtering = true;
      Verdict verdict = filter(hidden ? null : consumer, entry);
      world.filtering = outerIsFiltering;
      world.trace(
          () ->
              "%s is offered %s%s: %s"
                  .formatted(
                      consumer,
                      log.get(index),
                      hidden ? " in a race with an analysis" : "",
                      entry.blanked ? "blanked" : verdict));
      invariants.filtered(index, consumer, entry.blanked, verdict);
      if (verdict == Verdict.RESCHEDULE) {
        invariants.handedBack(index, entry.blanked ? 0 : -1);
        dispatcher.reschedule(entry.blanked ? -1 : index);
      } else if (!entry.blanked && verdict == Verdict.REJECT) {
        invariants.dropping(index, cursor.pending(index));
        rejected.add(index);
      } else if (!entry.blanked && log.get(index).isMarker()) {
        cursor.delete(index, -1);
      } else if (!entry.blanked) {
        invariants.delivering(index, consumer, rejected, entry.view);
        world.clients.execute(
            () -> invariants.counting(index, consumer, entry.view, entry.redeliveries()));
        sent++;
        dispatcher.deliver(index, consumer, entry.view, entry.tag);
      }
    }
    dropAll(rejected, index -> cursor.delete(index, -1));
  }

  /** Does what the plugin's handler and then the broker do with a client's acknowledgement. */
  void acknowledge(SimConsumer consumer, AckType type, Ack seen) {
    var translator =
        filters.translators.translatorFor(this, consumer, type.cumulative() && !seen.isWhole());
    for (Ack ack :
        translator != null
            ? translator.acknowledge(consumer, type, List.of(seen))
            : List.of(seen)) {
      if (consumer.isConnected() && ack.position().equals(seen.position())) {
        int index = log.index(ack.position());
        int members = ack.isWhole() ? -1 : ~StoredEntry.bitmap(ack.pending());
        invariants.acknowledging(index, members & cursor.pending(index));
        cursor.delete(index, members);
      }
    }
  }

  /** The same for a negative acknowledgement. */
  void handBack(SimConsumer consumer, List<Integer> indexes) {
    var translator = filters.translators.translatorFor(this, consumer, false);
    if (translator != null && !indexes.isEmpty()) {
      translator.handingBack(consumer, indexes.stream().map(log::position).toList());
    }
    dispatcher.nack(consumer, indexes);
  }

  /** Acknowledges on the plugin's word. */
  void drop(int index, int members) {
    dispatcher.requireMonitor();
    invariants.dropping(index, members & cursor.pending(index));
    cursor.delete(index, members);
  }

  void dropAll(List<Integer> indexes, java.util.function.Consumer<Integer> drop) {
    if (!indexes.isEmpty()) {
      world.trace(() -> name() + ": the plugin has " + indexes + " acknowledged");
      int holes = cursor.holes();
      indexes.forEach(drop);
      invariants.dropped(indexes, holes);
    }
  }

  /** Offers the backlog from an index on, on the ledger's thread and with no lock. */
  void analyse(int index, int left) {
    if (left == 0 || index >= log.size()) {
      analyses--;
      return;
    }
    SimConsumer stray = !consumers.isEmpty() && world.chance(4) ? consumers.get(0) : null;
    filter(stray, new SimEntry(index, false));
    world.ledger.after(
        1, null, () -> analyse(cursor.acknowledged.nextClearBit(index + 1), left - 1));
  }

  @Override
  public int hashCode() {
    return 2 * topic.hashCode() + number;
  }

  @Override
  public boolean equals(Object other) {
    return this == other;
  }

  @Override
  public String name() {
    return "sub" + number;
  }

  @Override
  public Topic topic() {
    return topic;
  }

  @Override
  public SubType type() {
    return setup.types().get(number);
  }

  @Override
  public Map<String, String> properties() {
    Map<String, String> seen = properties;
    world.mayInterleave();
    return seen;
  }

  @Override
  public List<Consumer> consumers() {
    world.mayFault();
    return List.copyOf(consumers);
  }

  @Override
  public boolean hasConsumers(List<Consumer> others) {
    boolean same = consumers.equals(others);
    world.mayDeschedule();
    return same;
  }

  @Override
  public boolean exists() {
    return topic.loaded;
  }

  /**
   * Here a consumer and a seek need the dispatcher's monitor, so that stands for the
   * subscription's.
   */
  @Override
  public <T> T whileIdle(Supplier<T> action) {
    if (!consumers.isEmpty() || dispatcher.monitor.holder != null) {
      return null;
    }
    dispatcher.monitor.holder = world.current;
    T result = invariants.droppingEarly(action);
    dispatcher.monitor.holder = null;
    return result;
  }

  @Override
  public long messagesSent() {
    return sent;
  }

  @Override
  public Cursor cursor() {
    return cursor;
  }

  @Override
  public SimDispatcher dispatcher() {
    return dispatcher;
  }

  @Override
  public AckSets ackSets() {
    return cursor;
  }
}
