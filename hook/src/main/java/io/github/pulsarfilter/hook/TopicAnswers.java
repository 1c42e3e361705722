package io.github.pulsarfilter.hook;

import com.google.protobuf.UnsafeByteOperations;
import io.github.pulsarfilter.hook.TopicRules.Coverage;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.proto.Entry;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Judgement;
import io.github.pulsarfilter.proto.Position;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.IntFunction;

/** One topic's answers in one session. All of the topic's subscriptions share them. */
final class TopicAnswers {
  /** An answer, and whether it cost a round trip of its own. */
  record Found(Answer answer, boolean asked) {}

  final Session session;
  final TopicRules rules;
  private final String topic;
  private final boolean persistent;
  private final CacheBudget budget;
  private final NavigableMap<Place, Window> swept = new ConcurrentSkipListMap<>();
  // Apart from the swept ones, so that an entry asked for again does not hide the window around it.
  private final Map<Place, Window> singles = new ConcurrentHashMap<>();

  TopicAnswers(Session session, String topic, boolean persistent, CacheBudget budget) {
    this.session = session;
    this.rules = new TopicRules(session, topic, budget);
    this.topic = topic;
    this.persistent = persistent;
    this.budget = budget;
  }

  /**
   * Finds or asks for an entry's answer. It waits for the daemon, and never for the broker.
   *
   * @param placeIsKey false where one place can hold different bytes, as in a compacted read
   */
  Found find(Offer offer, Place place, boolean placeIsKey, ByteBuf data, EntryFrame frame)
      throws Undecided {
    boolean byPlace = placeIsKey && persistent && offer.cacheable && budget.isEnabled();
    Window window = byPlace ? known(place, offer.lastRule) : null;
    if (window != null && window.answers.isDone()) {
      return shared(window, place);
    }
    Coverage coverage = rules.coverage();
    String key = offer.repeatable && budget.isEnabled() ? coverage.memo().keyOf(frame) : null;
    Answer remembered = key != null ? coverage.memo().get(key) : null;
    if (remembered != null) {
      Metrics.REMEMBERED.inc();
      return new Found(remembered, false);
    }
    if (window != null) {
      return shared(window, place);
    }

    Window own = new Window(place, 1, coverage.lastRule());
    window =
        byPlace
            ? singles.merge(
                place, own, (other, ours) -> other.serves(place, offer.lastRule) ? other : ours)
            : own;
    if (window != own) {
      return shared(window, place);
    }
    Metrics.ASKED.inc();
    send(own, List.of(data), unused -> frame, coverage, byPlace ? singles : null);
    Answer answer = session.await(own.answers)[0];
    if (key != null) {
      coverage.memo().put(key, answer);
    }
    return new Found(answer, true);
  }

  private Window known(Place place, long neededRule) {
    Window window = sweptAt(place, neededRule);
    if (window == null) {
      window = singles.get(place);
    }
    return window != null && window.serves(place, neededRule) ? window : null;
  }

  private Found shared(Window window, Place place) throws Undecided {
    Metrics.SHARED.inc();
    return new Found(session.await(window.answers)[window.indexOf(place)], false);
  }

  /** Returns the swept window that holds a place and covers the rules, or null. */
  Window sweptAt(Place place, long neededRule) {
    Map.Entry<Place, Window> floor = swept.floorEntry(place);
    return floor != null && floor.getValue().serves(place, neededRule) ? floor.getValue() : null;
  }

  /** Counts the entries from a place to the next swept window that covers the rules. */
  long gapAfter(Place place, long neededRule) {
    Map.Entry<Place, Window> next = swept.higherEntry(place);
    return next != null && next.getValue().lastRule >= neededRule
        ? place.distanceTo(next.getKey())
        : Long.MAX_VALUE;
  }

  /** Sends consecutive entries in one request. Their buffers are free once this returns. */
  Window sweep(Place first, List<ByteBuf> entries) {
    Coverage coverage = rules.coverage();
    Window window = new Window(first, entries.size(), coverage.lastRule());
    swept.subMap(first, window.end()).clear();
    swept.put(first, window);
    Metrics.SWEEP_JUDGED.inc(entries.size());
    send(window, entries, i -> EntryFrame.of(entries.get(i)), coverage, swept);
    return window;
  }

  private Entry entry(Place place, ByteBuf data, EntryFrame frame, Coverage coverage) {
    boolean headOnly = frame != null && !frame.isBatched() && coverage.ignoresPayload();
    int length = headOnly ? frame.headLength() : data.readableBytes();
    Entry.Builder entry =
        Entry.newBuilder()
            .setVerified(true)
            .setData(UnsafeByteOperations.unsafeWrap(data.nioBuffer(data.readerIndex(), length)));
    if (persistent) {
      entry.setPosition(
          Position.newBuilder().setLedgerId(place.ledger()).setEntryId(place.entry()));
    }
    return entry.build();
  }

  /** The home is the map that holds the window, if one does. */
  private void send(
      Window window,
      List<ByteBuf> entries,
      IntFunction<EntryFrame> frames,
      Coverage coverage,
      Map<Place, Window> home) {
    // Others may already wait on the window, so any fault must end up in it.
    CompletableFuture.completedFuture(null)
        .thenCompose(unused -> session.judge(request(window, entries, frames, coverage)))
        .thenApply(judgement -> unpack(judgement, window.count))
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
    Judge.Builder request = Judge.newBuilder().setTopic(topic);
    for (int i = 0; i < entries.size(); i++) {
      EntryFrame frame = frames.apply(i);
      window.chunks.set(i, frame != null && frame.isChunk());
      request.addEntries(entry(window.first.plus(i), entries.get(i), frame, coverage));
    }
    return request;
  }

  private void keep(Window window, Answer[] answers, Map<Place, Window> home) {
    long bytes = 8L * answers.length;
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
