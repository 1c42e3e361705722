package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.Position;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;

/**
 * One batch of three members, its subscription's cursor and its clients, around the real {@link
 * Numbering}. A set of members is a bitmap.
 */
final class NumberingModel {
  static final int SIZE = 3;
  static final int ALL = (1 << SIZE) - 1;
  private static final Position POSITION = new Position(5, 5);

  /** How a client acknowledges. All but the first and the last send ack sets. */
  enum Acks {
    WHOLE,
    BY_INDEX,
    CUMULATIVE,
    TRANSACTIONAL,
    /**
     * As the first, and it skips as many members as it has taken, as pulsar-client-go does after a
     * seek.
     */
    RESUMING
  }

  /**
   * What may happen, and how often.
   *
   * @param owns each consumer's own selector, or {@link #ALL} for none
   * @param stable false if the selectors read the clock or a model, so that their matches change
   *     with nothing else
   * @param tags consumers with no selector of their own take tagged ids too, as on Shared
   */
  record Scope(
      List<Acks> clients,
      List<Integer> owns,
      boolean stable,
      int sends,
      int unloads,
      int changes,
      int seeks,
      boolean tags) {
    Scope(
        List<Acks> clients,
        List<Integer> owns,
        boolean stable,
        int sends,
        int unloads,
        int changes,
        int seeks) {
      this(clients, owns, stable, sends, unloads, changes, seeks, false);
    }
  }

  /** A batch that a client holds. It outlasts the connection, so it can be acknowledged late. */
  private static final class Held {
    BatchView view;
    int tag;
    int processed;
  }

  private static final class Client {
    final List<Held> held = new ArrayList<>();

    /** It skips this many members of the batch, by its own index. */
    int skips;
  }

  private final transient Scope scope;
  private final Client[] clients;
  private Numbering numbering = new Numbering(RepackRecord.EMPTY, Position.START, Position.START);
  private RepackRecord stored;
  private int selector;
  private int pending = ALL;

  /** Processed by a program, or missed by the selector as the batch was sent. */
  private int settled;

  private int everShown;
  private boolean sentUnjudged;
  private int sends, unloads, changes, seeks;
  String failure;

  NumberingModel(Scope scope, int selector) {
    this.scope = scope;
    this.selector = selector;
    clients = Stream.generate(Client::new).limit(scope.clients.size()).toArray(Client[]::new);
    if (scope.clients.get(0) == Acks.RESUMING) {
      numbering.resumerSought(recipient(0));
      stored = numbering.record;
    }
  }

  /** The batch is one of those that the client holds. */
  record Event(Kind kind, int client, int batch, int members) {}

  enum Kind {
    SEND,
    SEND_UNJUDGED,
    PROCESS,
    UNLOAD,
    CHANGE_SELECTOR,
    SEEK
  }

  List<Event> possibleEvents() {
    List<Event> events = new ArrayList<>();
    for (int c = 0; c < clients.length; c++) {
      if (sends < scope.sends && (matches(c) & pending) != 0) {
        events.add(new Event(Kind.SEND, c, 0, 0));
        events.add(new Event(Kind.SEND_UNJUDGED, c, 0, 0));
      }
      boolean anyOrder =
          scope.clients.get(c) == Acks.BY_INDEX || scope.clients.get(c) == Acks.TRANSACTIONAL;
      for (int batch = 0; batch < clients[c].held.size(); batch++) {
        Held held = clients[c].held.get(batch);
        for (int open = bitmap(held.view.shown()) & ~held.processed;
            open != 0;
            open = anyOrder ? open & open - 1 : 0) {
          events.add(new Event(Kind.PROCESS, c, batch, Integer.lowestOneBit(open)));
        }
      }
    }
    if (unloads < scope.unloads) { // which may forget the cursor's ack set
      events.add(new Event(Kind.UNLOAD, 0, 0, pending == 0 ? 0 : ALL));
      events.add(new Event(Kind.UNLOAD, 0, 0, pending));
    }
    for (int next = 1; next <= ALL && changes < scope.changes && sends > 0; next++) {
      events.add(new Event(Kind.CHANGE_SELECTOR, 0, 0, next));
    }
    if (seeks < scope.seeks) {
      events.add(new Event(Kind.SEEK, 0, 0, 0));
    }
    return events;
  }

  void play(Event event) {
    switch (event.kind) {
      case SEND, SEND_UNJUDGED -> {
        sends++;
        send(event.client, event.kind == Kind.SEND);
      }
      case PROCESS ->
          process(event.client, clients[event.client].held.get(event.batch), event.members);
      case UNLOAD -> unload(event.members);
      case CHANGE_SELECTOR -> {
        changes++;
        selector = event.members;
      }
      case SEEK -> {
        seeks++;
        pending = ALL;
        numbering.mayHaveRewound();
        Stream.of(clients).forEach(client -> client.skips = 0);
      }
    }
  }

  private int matches(int c) {
    return selector & scope.owns.get(c);
  }

  private Recipient recipient(int c) {
    boolean shares = scope.owns.get(c) != ALL;
    return new Recipient(
        "" + scope.owns.get(c), "" + c, Recipient.Kind.PLAIN, false, shares, shares || scope.tags);
  }

  private Held send(int c, boolean judged) {
    numbering.follow(scope.stable ? "s" + selector : "s", "l");
    // On a queue that is not stable, it is the consumers' own matches that change.
    boolean ownIsStable = scope.stable || !recipient(c).shares();
    int kept = ownIsStable ? selector : ALL;
    int left = kept & ~matches(c) & pending;
    Selection batch =
        new Selection(
            POSITION, SIZE, bits(matches(c)), bits(left), bits(pending), scope.stable, ownIsStable);
    stored = judged && (matches(c) != ALL || pending != ALL) ? numbering.record : stored;
    batch = judged ? batch : batch.ofAll();
    sentUnjudged |= !judged && scope.clients.get(c) == Acks.RESUMING;
    Held held = new Held();
    if (scope.clients.get(c) == Acks.RESUMING) {
      clients[c].held.clear(); // a reconnect empties its queue
    }
    held.view = numbering.choose(recipient(c), batch, numbering.record.equals(stored));
    held.tag = numbering.sending(recipient(c), batch, held.view, true).latestTag;
    stored = numbering.record.resumers() != null ? numbering.record : stored;
    if (judged) {
      // A resumer's indexes are kept at that price, once its matches may have changed.
      boolean mayPad =
          scope.clients.get(c) == Acks.RESUMING && (changes > 0 || !scope.stable || sentUnjudged);
      int extra = bitmap(held.view.shown()) & (!mayPad ? ALL : unloads > 0 ? 0 : ~everShown);
      require((extra & ~matches(c)) == 0, "an unwanted member is shown");
      require((extra & ~pending & ~everShown) == 0, "a dropped member is shown");
      settled |= ALL & ~kept;
      pending &= kept;
    }
    require(Bits.covers(held.view.shown(), batch.wanted()), "a match is not shown");
    held.view.members().stream()
        .limit(clients[c].skips)
        .forEach(member -> held.processed |= 1 << member);
    require(
        (held.processed & bitmap(held.view.shown()) & ~settled) == 0,
        "the client skips a member that it has not had");
    clients[c].held.add(held);
    everShown |= bitmap(held.view.shown());
    return held;
  }

  private void process(int c, Held held, int member) {
    Acks acks = scope.clients.get(c);
    settled |= member;
    held.processed |= member;
    int members = bitmap(held.view.members());
    int rest =
        members
            & ~switch (acks) {
              case WHOLE, RESUMING, BY_INDEX -> held.processed;
              case CUMULATIVE -> 2 * member - 1;
              case TRANSACTIONAL -> member;
            };
    if ((bitmap(held.view.shown()) & ~held.processed) == 0) {
      clients[c].held.remove(held);
    }
    if (acks == Acks.RESUMING) {
      clients[c].skips = Integer.bitCount(members & (2 * member - 1));
    }
    if ((acks == Acks.WHOLE || acks == Acks.RESUMING) && rest != 0) {
      return;
    }
    BitSet set =
        rest == 0
            ? null
            : BitSet.valueOf(new BatchView(SIZE, held.view.members(), bits(rest)).ackSet());
    if (acks == Acks.CUMULATIVE && set != null) {
      clients[c].skips = Math.max(clients[c].skips, set.nextSetBit(0));
    }
    AckType type = new AckType(acks == Acks.CUMULATIVE, acks == Acks.TRANSACTIONAL);
    acknowledge(
        c,
        type,
        new Ack(POSITION, set, type.transactional() ? Integer.bitCount(members) : 0, held.tag));
  }

  private void acknowledge(int c, AckType type, Ack seen) {
    if (!seen.isWhole()) {
      numbering.sawAckSet(recipient(c), type);
      stored = stored != null || type.cumulative() ? numbering.record : null;
    }
    BitSet ackSet = pending == ALL || pending == 0 ? null : bits(pending);
    Ack ack =
        stored != null || seen.isTagged()
            ? numbering.translate(
                recipient(c),
                type,
                numbering.wholeIfFinished(recipient(c), type, seen),
                ackSet,
                () -> false)
            : Numbering.finishing(type, seen, ackSet);
    if (ack != null && ack.position().equals(POSITION)) {
      int rest = ack.isWhole() ? 0 : bitmap(ack.pending());
      require((pending & ~rest & ~settled) == 0, "a member is lost");
      pending &= rest;
      numbering.prune(position -> pending == 0);
    }
  }

  private void unload(int survivors) {
    unloads++;
    pending = survivors;
    numbering =
        stored != null
            ? new Numbering(stored, POSITION, POSITION)
            : new Numbering(RepackRecord.EMPTY, POSITION, Position.START);
  }

  /**
   * Has each client start afresh and process all that it is sent, and requires that to finish its
   * matches.
   */
  void finish() {
    for (int c = 0; c < clients.length; c++) {
      clients[c].skips = 0;
      for (int round = 0; round < scope.sends + 4 && (matches(c) & pending) != 0; round++) {
        Held held = send(c, true);
        for (int member : held.view.shown().stream().toArray()) {
          process(c, held, 1 << member);
        }
        SentBatch sent = numbering.find(POSITION, recipient(c));
        if (sent != null && scope.clients.get(c) != Acks.TRANSACTIONAL) {
          sent.mustShowAll = true; // as HiddenMembers does
        }
      }
      require((matches(c) & pending) == 0, "the batch is never finished");
    }
  }

  private void require(boolean holds, String otherwise) {
    failure = failure == null && !holds ? otherwise : failure;
  }

  private static BitSet bits(int bitmap) {
    return BitSet.valueOf(new long[] {bitmap});
  }

  private static int bitmap(BitSet bits) {
    return bits.isEmpty() ? 0 : (int) bits.toLongArray()[0];
  }
}
