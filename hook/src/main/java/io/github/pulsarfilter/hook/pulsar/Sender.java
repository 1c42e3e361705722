package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.DeliveryId;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Threads;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.commons.lang3.tuple.Pair;
import org.apache.pulsar.broker.service.EntryBatchIndexesAcks;
import org.apache.pulsar.broker.service.EntryBatchSizes;
import org.apache.pulsar.broker.service.InMemoryRedeliveryTracker;
import org.apache.pulsar.broker.service.PulsarCommandSender;
import org.apache.pulsar.broker.service.RedeliveryTracker;
import org.apache.pulsar.broker.service.ServerCnx;
import org.apache.pulsar.broker.service.Subscription;

/**
 * Stands before a connection's sender, and gives each {@link Substitute} its bytes and its ack set.
 * The dispatcher calls it once it has charged the consumer for the stored batches.
 *
 * <p>Pulsar's counts and limits of dispatched messages go by the stored batch, and those of bytes
 * by the copy.
 */
record Sender(PulsarCommandSender inner, Connection connection) implements InvocationHandler {
  private static final Member FIELD =
      Member.field(ServerCnx.class, "commandSender", PulsarCommandSender.class);
  private static final Member SEND =
      Member.method(
          PulsarCommandSender.class,
          "sendMessagesToConsumer",
          long.class,
          String.class,
          Subscription.class,
          int.class,
          List.class,
          EntryBatchSizes.class,
          EntryBatchIndexesAcks.class,
          RedeliveryTracker.class,
          long.class);

  // Places among that method's arguments.
  private static final int CONSUMER_ID = 0;
  private static final int SUBSCRIPTION = 2;
  private static final int ENTRIES = 4;
  private static final int ACK_SETS = 6;
  private static final int REDELIVERIES = 7;

  static void install(ServerCnx cnx, Connection connection) {
    Class<?>[] type = {PulsarCommandSender.class};
    FIELD.set(
        cnx,
        Proxy.newProxyInstance(
            type[0].getClassLoader(), type, new Sender(cnx.getCommandSender(), connection)));
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    if (method.equals(SEND.target())) {
      try {
        substitute(arguments);
      } catch (Throwable fault) {
        Threads.logFault(fault);
        connection.close(); // before the write, which may now be in neither numbering
      }
    }
    try {
      return method.invoke(inner, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private void substitute(Object[] arguments) {
    @SuppressWarnings("unchecked")
    List<Entry> entries = (List<Entry>) arguments[ENTRIES];
    if (entries.stream()
        .noneMatch(entry -> entry != null && entry.getDataBuffer() instanceof Substitute)) {
      return;
    }
    // The dispatcher reads the old ones again after this call, for its own sum of permits.
    EntryBatchIndexesAcks stored = (EntryBatchIndexesAcks) arguments[ACK_SETS];
    EntryBatchIndexesAcks seen = EntryBatchIndexesAcks.get(entries.size());
    RedeliveryTracker redeliveries = (RedeliveryTracker) arguments[REDELIVERIES];
    Cursor cursor = new PulsarSubscription((Subscription) arguments[SUBSCRIPTION]).cursor();
    Map<Position, Integer> corrected = new HashMap<>();
    int overcharged = 0;
    int hidden = 0;
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      long[] ackSet = stored != null && entry != null ? stored.getAckSet(i) : null;
      if (entry != null && entry.getDataBuffer() instanceof Substitute substitute) {
        Position position = new Position(entry.getLedgerId(), entry.getEntryId());
        BatchView view = substitute.outgoing.view();
        BitSet charged = Bits.pending(ackSet, view.size());
        if (!Bits.covers(charged, view.shown())) {
          BitSet inTransactions =
              Bits.without(Bits.pending(cursor.ackSet(position), view.size()), charged);
          view =
              new BatchView(
                  view.size(), view.members(), Bits.without(view.shown(), inTransactions));
        }
        overcharged += charged.cardinality() - view.shown().cardinality();
        if (view.shown().isEmpty()) { // some clients take an empty ack set for none
          entries.set(i, null).release();
          continue;
        }
        var id = new DeliveryId(position, substitute.outgoing.tag());
        if (!substitute.outgoing.keepsHeader()) {
          int counted = redeliveries.getRedeliveryCount(position.ledger(), position.entry());
          corrected.put(id.shown(), Math.min(counted, substitute.outgoing.maxRedeliveries()));
        }
        if (id.isTagged()) {
          entries.set(i, shownAt(id.shown(), entry));
        }
        hidden += view.hidden();
        ackSet = view.ackSet();
        substitute.swap();
      }
      seen.setIndexesAcks(i, ackSet != null ? Pair.of(0, ackSet) : null); // only the set is sent
    }
    arguments[ACK_SETS] = seen;
    arguments[REDELIVERIES] =
        corrected.isEmpty() ? redeliveries : correcting(redeliveries, corrected);
    if (overcharged != 0 || hidden != 0) {
      connection.correctPermits(
          (long) arguments[CONSUMER_ID],
          (Subscription) arguments[SUBSCRIPTION],
          overcharged,
          hidden);
    }
  }

  /** A proxy, since the interface differs between releases. */
  private static Entry shownAt(Position position, Entry entry) {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            switch (method.getName()) {
              case "getLedgerId" -> position.ledger();
              case "getEntryId" -> position.entry();
              default -> method.invoke(entry, arguments);
            };
    return (Entry)
        Proxy.newProxyInstance(Entry.class.getClassLoader(), new Class<?>[] {Entry.class}, handler);
  }

  /**
   * A count that is right now is fixed too, since the broker reads its own only as it writes:
   *
   * <ol>
   *   <li>The plugin takes a batch back from one consumer, and awaits the dispatcher's monitor.
   *   <li>The dispatcher has read that replay twice, and sends the second to another consumer.
   *   <li>The redelivery is counted, and then the batch is written.
   * </ol>
   */
  private static RedeliveryTracker correcting(
      RedeliveryTracker tracker, Map<Position, Integer> counts) {
    return new InMemoryRedeliveryTracker() {
      @Override
      public int getRedeliveryCount(long ledger, long entry) {
        return counts.getOrDefault(
            new Position(ledger, entry), tracker.getRedeliveryCount(ledger, entry));
      }
    };
  }
}
