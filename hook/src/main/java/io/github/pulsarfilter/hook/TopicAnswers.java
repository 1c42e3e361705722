package io.github.pulsarfilter.hook;

import com.google.protobuf.UnsafeByteOperations;
import io.github.pulsarfilter.hook.TopicRules.Coverage;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.proto.Entry;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Judgement;
import io.github.pulsarfilter.proto.Position;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.IntFunction;

/** One topic's answers in one session. All of the topic's subscriptions share them. */
final class TopicAnswers {
  /**
   * An entry's answer, here or on its way. Its bytes have been sent, so waiting for it is safe.
   *
   * @param askedAlone it costs a round trip of its own
   */
  record Ticket(CompletableFuture<Answer> answer, long sentAt, long lastRule, boolean askedAlone) {
    static Ticket of(Answer answer) {
      return new Ticket(CompletableFuture.completedFuture(answer), 0, 0, false);
    }

    static Ticket of(Window window, Place place, boolean askedAlone) {
      int index = window.indexOf(place);
      return new Ticket(
          window.answers.thenApply(all -> all[index]), window.sentAt, window.lastRule, askedAlone);
    }
  }

  /** Under the daemon's limit for a request, which would end the session. */
  private static final int MAX_ENTRY_BYTES = 55 << 20;

  /** The most schemas that one request's answers have fetched. */
  private static final int MAX_FETCHES = 8;

  private static final Answer DAEMON_TOO_OLD =
      Answer.unreadable(
          "a selector may name a field of its payload, and the daemon is too old to read one");

  final Session session;
  final TopicRules rules;
  final TopicSchemas schemas;
  private final String topic;
  private final boolean persistent;
  private final CacheBudget.Share budget;
  private final Arrivals arrivals; // null if the topic cannot be read ahead
  private final NavigableMap<Place, Window> swept = new ConcurrentSkipListMap<>();
  // Apart from the swept ones, so that an entry asked for again does not hide the window around it.
  private final Map<Place, Window> singles = new ConcurrentHashMap<>();

  TopicAnswers(
      Session session,
      String topic,
      boolean persistent,
      CacheBudget.Share budget,
      Arrivals arrivals,
      TopicSchemas.Source schemaSource) {
    this.schemas = new TopicSchemas(session, topic, schemaSource);
    this.session = session;
    this.rules = new TopicRules(session, topic, budget);
    this.topic = topic;
    this.persistent = persistent;
    this.budget = budget;
    this.arrivals = arrivals;
  }

  /** Finds or asks for an answer that serves all of the offers. It never waits. */
  Ticket find(Offers offers, Offered offered, Waiter waiter) throws Undecided {
    Place place = offered.place();
    boolean byPlace = offers.allowsSweeping() && persistent && budget.isEnabled();
    Window window = byPlace ? known(place, offers.lastRule()) : null;
    if (window != null && window.answers.isDone()) {
      return shared(window, place);
    }
    Coverage coverage = rules.coverage();
    String key =
        offers.areRepeatable()
                && budget.isEnabled()
                && !mayReadUnderSchema(coverage, offered.frame())
            ? coverage.memo().keyOf(offered.frame())
            : null;
    Answer remembered = key != null ? coverage.memo().get(key) : null;
    if (remembered != null) {
      Metrics.REMEMBERED.inc();
      return Ticket.of(remembered);
    }
    if (window != null) {
      return shared(window, place);
    }
    if (lengthToSend(offered.data(), offered.frame(), coverage) > MAX_ENTRY_BYTES) {
      return Ticket.of(Answer.unreadable("past a limit: over " + MAX_ENTRY_BYTES + " bytes"));
    }
    waiter.requireNotBehind();
    Ticket ticket = byPlace ? askOnce(offered, offers.lastRule(), coverage) : askAlone(offered);
    // Another thread may have asked before the newest rules came.
    if (key != null && ticket.lastRule >= coverage.lastRule()) {
      ticket.answer.thenAccept(answer -> coverage.memo().put(key, answer));
    }
    return ticket;
  }

  /** Entries arrive in bursts, so those written since this one travel with it. */
  private synchronized Ticket askOnce(Offered offered, long neededRule, Coverage coverage) {
    Place place = offered.place();
    Window known = known(place, neededRule);
    if (known != null) {
      return shared(known, place);
    }
    List<ByteBuf> companions =
        arrivals != null ? arrivals.after(place, gapAfter(place, neededRule) - 1) : List.of();
    if (companions.isEmpty()) {
      return ask(offered, coverage, singles);
    }
    try {
      List<ByteBuf> run = new ArrayList<>(companions);
      run.add(0, offered.data());
      Metrics.ASKED.inc();
      return Ticket.of(judgeRun(place, run), place, false);
    } finally {
      companions.forEach(ByteBuf::release);
    }
  }

  Ticket askAlone(Offered offered) {
    return ask(offered, rules.coverage(), null);
  }

  private Ticket ask(Offered offered, Coverage coverage, Map<Place, Window> home) {
    Window window = new Window(offered.place(), 1, coverage.lastRule());
    Metrics.ASKED.inc();
    send(window, List.of(offered.data()), unused -> offered.frame(), coverage, home);
    return Ticket.of(window, offered.place(), true);
  }

  private Window known(Place place, long neededRule) {
    Window window = sweptAt(place, neededRule);
    if (window == null) {
      window = singles.get(place);
    }
    return window != null && window.serves(place, neededRule) ? window : null;
  }

  private static Ticket shared(Window window, Place place) {
    Metrics.SHARED.inc();
    return Ticket.of(window, place, false);
  }

  /** Returns the swept window that holds a place and covers the rules, or null. */
  Window sweptAt(Place place, long neededRule) {
    Map.Entry<Place, Window> floor = swept.floorEntry(place);
    return floor != null && floor.getValue().serves(place, neededRule) ? floor.getValue() : null;
  }

  /** Counts the entries from a place to the next swept window that covers the rules. */
  long gapAfter(Place place, long neededRule) {
    Map.Entry<Place, Window> next = swept.higherEntry(place);
    return next != null && next.getValue().covers(neededRule)
        ? place.distanceTo(next.getKey())
        : Long.MAX_VALUE;
  }

  /** Sends consecutive entries in one request. Their buffers are free once this returns. */
  Window judgeRun(Place first, List<ByteBuf> entries) {
    Coverage coverage = rules.coverage();
    Window window = new Window(first, entries.size(), coverage.lastRule());
    swept.subMap(first, window.end()).clear();

    send(window, entries, i -> EntryFrame.of(entries.get(i)), coverage, swept);
    return window;
  }

  private boolean mayReadUnderSchema(Coverage coverage, EntryFrame frame) {
    return coverage.payload().mayReadUnderSchema(frame)
        || (!schemas.isKnownToHaveNone()
            && coverage.payload().mayReadUnderUnnamedSchema(frame)
            && session.knowsSchemas());
  }

  private static int lengthToSend(ByteBuf data, EntryFrame frame, Coverage coverage) {
    boolean headOnly = frame != null && !frame.isBatched() && !coverage.payload().always;
    return headOnly ? frame.headLength() : data.readableBytes();
  }

  private Entry entry(Place place, ByteBuf data, EntryFrame frame, Coverage coverage) {
    boolean underSchema = mayReadUnderSchema(coverage, frame);
    TopicSchemas.Known schema = underSchema ? schemas.known(frame.schemaVersion()) : null;
    int length =
        schema != null && schema.id() != 0
            ? data.readableBytes()
            : lengthToSend(data, frame, coverage);
    if (length > MAX_ENTRY_BYTES) {
      length = 0; // which is unreadable, and so delivered
    }
    Entry.Builder entry =
        Entry.newBuilder()
            .setVerified(true)
            .setData(UnsafeByteOperations.unsafeWrap(data.nioBuffer(data.readerIndex(), length)));
    entry.setAssumeSchema(underSchema && !frame.hasSchema());
    if (schema != null) {
      entry.setSchemaId(schema.id()).setSchemaFault(schema.fault());
    }
    if (persistent) {
      entry.setPosition(
          Position.newBuilder().setLedgerId(place.ledger()).setEntryId(place.entry()));
    }
    return entry.build();
  }

  /** The home is the map that is to hold the window, if one is. */
  private void send(
      Window window,
      List<ByteBuf> entries,
      IntFunction<EntryFrame> frames,
      Coverage coverage,
      Map<Place, Window> home) {
    if (home != null) {
      home.put(window.first, window);
    }
    // Others may already wait on the window, so any fault must end up in it.
    CompletableFuture.completedFuture(null)
        .thenCompose(unused -> session.judge(request(window, entries, frames, coverage)))
        .thenApply(judgement -> unpack(judgement, window.count))
        .thenApply(answers -> attendToSchemas(window, answers))
        .whenComplete(
            (answers, failure) -> {
              if (failure == null) {
                keep(window, answers, home);
                return;
              }
              if (home != null) {
                home.remove(window.first, window);
              }
              window.answers.completeExceptionally(failure);
            });
  }

  private Judge.Builder request(
      Window window, List<ByteBuf> entries, IntFunction<EntryFrame> frames, Coverage coverage) {
    Judge.Builder request =
        Judge.newBuilder().setTopic(topic).setNowUnixMs(System.currentTimeMillis());
    for (int i = 0; i < entries.size(); i++) {
      EntryFrame frame = frames.apply(i);
      window.chunks.set(i, frame != null && frame.isChunk());
      window.lengths[i] = entries.get(i).readableBytes();
      Entry entry = entry(window.first.plus(i), entries.get(i), frame, coverage);
      if (entry.getAssumeSchema() || coverage.payload().mayReadUnderSchema(frame)) {
        window.mayNeedSchema(i, frame.schemaVersion());
      }
      request.addEntries(entry);
    }
    return request;
  }

  /** Fetches the schemas that answers lack. A daemon that knows none took every field for NULL. */
  private Answer[] attendToSchemas(Window window, Answer[] answers) {
    long[] versions = window.takeSchemaVersions();
    Map<Long, CompletableFuture<Void>> lacked = new HashMap<>();
    boolean knowsSchemas = session.knowsSchemas();
    for (int i = 0; versions != null && i < answers.length; i++) {
      if (versions[i] == Window.NO_SCHEMA) {
        continue;
      }
      if (!knowsSchemas) {
        answers[i] = DAEMON_TOO_OLD;
      } else if (answers[i].lacksSchema() && lacked.size() < MAX_FETCHES) {
        lacked.computeIfAbsent(versions[i], schemas::want);
      }
    }
    if (!lacked.isEmpty()) {
      window.lackedSchemas =
          CompletableFuture.allOf(lacked.values().toArray(CompletableFuture<?>[]::new));
    }
    return answers;
  }

  private void keep(Window window, Answer[] answers, Map<Place, Window> home) {
    Metrics.ROUND_TRIPS.observe((System.nanoTime() - window.sentAt) / 1e9);
    long bytes = (8L + Integer.BYTES) * answers.length;
    for (Answer answer : answers) {
      bytes += answer.bytes();
    }
    window.bytes = bytes;
    window.answers.complete(answers);
    if (home != null) {
      budget.add(bytes, () -> home.remove(window.first, window));
    }
  }

  private Answer[] unpack(Judgement judgement, int count) {
    if (judgement.getAnswersCount() != count) {
      String cause =
          "the daemon gave " + judgement.getAnswersCount() + " answers for " + count + " entries";
      session.abort(cause);
      throw new IllegalStateException(cause);
    }
    Answer[] answers = new Answer[count];
    for (int i = 0; i < count; i++) {
      answers[i] = Answer.of(judgement.getAnswers(i));
    }
    return answers;
  }
}
