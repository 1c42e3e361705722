package io.github.pulsarfilter.hook.evaluation;

import com.google.protobuf.UnsafeByteOperations;
import io.github.pulsarfilter.hook.broker.Clock;
import io.github.pulsarfilter.hook.broker.FilterCall;
import io.github.pulsarfilter.hook.broker.Range;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.daemon.Session;
import io.github.pulsarfilter.hook.evaluation.PayloadNeeds.Lookup;
import io.github.pulsarfilter.hook.evaluation.TopicRules.RuleSet;
import io.github.pulsarfilter.hook.evaluation.TopicSchemas.Known;
import io.github.pulsarfilter.hook.model.Answer;
import io.github.pulsarfilter.hook.model.EntryFrame;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import io.github.pulsarfilter.proto.Entry;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Judgement;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;

/** One topic's answers in one session. All of the topic's subscriptions share them. */
public final class TopicAnswers {
  /** What an answer costs in round trips. */
  public enum Cost {
    NONE,
    SHARE,
    WHOLE
  }

  /** An entry's answer, here or on its way. Its bytes have been sent, so waiting for it is safe. */
  record PendingAnswer(CompletableFuture<Answer> answer, long sentAt, long lastRule, Cost cost) {
    static PendingAnswer of(Answer answer) {
      return new PendingAnswer(CompletableFuture.completedFuture(answer), 0, 0, Cost.NONE);
    }

    static PendingAnswer of(Window window, Position position, Cost cost) {
      int index = window.indexOf(position);
      return new PendingAnswer(
          window.answers.thenApply(all -> all[index]), window.sentAt, window.lastRule, cost);
    }
  }

  /** Under the daemon's limit for a request, which would end the session. */
  private static final int MAX_ENTRY_BYTES = 55 << 20;

  /** The most schemas that one request's answers have fetched. */
  private static final int MAX_FETCHES = 8;

  final Session session;
  final Clock clock;
  public final TopicRules rules;
  final TopicSchemas schemas;
  private final TopicEvaluation shared;
  private final String topic;
  private final boolean persistent;
  private final CacheBudget.Share budget;
  private final TailBuffer tail; // null if the topic cannot be read ahead
  private final AnswerCache cache = new AnswerCache();

  TopicAnswers(Session session, TopicEvaluation shared) {
    this.session = session;
    this.shared = shared;
    this.clock = shared.broker.clock();
    this.topic = shared.topic.name();
    this.persistent = shared.topic.isPersistent();
    this.budget = shared.tenant.cache;
    this.tail = shared.tail;
    this.schemas = new TopicSchemas(session, shared.topic, shared.broker);
    this.rules = new TopicRules(session, topic, budget, clock);
  }

  /** Sends the selector of a subscription that may soon read too, so that windows cover it. */
  public void expect(Subscription idle) {
    Map<String, String> properties = idle.properties();
    if (idle.isSelecting(properties)) {
      rules.rule(RuleKey.ofSubscription(properties, null));
    }
  }

  /** Finds an answer that serves all of the rules, or else asks if it may. It never waits. */
  PendingAnswer find(SubscriptionRules asker, FilterCall call, boolean mayAsk) {
    Position position = call.position();
    boolean byPosition = asker.allowSweeping() && persistent && budget.isEnabled();
    Window window = byPosition ? cache.at(position, asker.lastRule()) : null;
    if (window != null && window.answers.isDone()) {
      return shared(window, position);
    }
    RuleSet ruleSet = rules.ruleSet();
    Reading reading = new Readings(ruleSet).of(call.frame());
    String key =
        asker.areRepeatable() && budget.isEnabled() && reading.isOfHeadAlone()
            ? ruleSet.byProperties().keyOf(call.frame())
            : null;
    Answer remembered = key != null ? ruleSet.byProperties().get(key) : null;
    if (remembered != null) {
      Metrics.REMEMBERED.inc();
      return PendingAnswer.of(remembered);
    }
    if (window != null) {
      return shared(window, position);
    }
    if (reading.lengthToSend(call.entry().data(), call.frame()) > MAX_ENTRY_BYTES) {
      return PendingAnswer.of(
          Answer.unreadable("past a limit: over " + MAX_ENTRY_BYTES + " bytes"));
    }
    if (!mayAsk) {
      return null;
    }
    PendingAnswer pending = byPosition ? askOnce(call, asker, ruleSet) : askAlone(call);
    // Another thread may have asked before the newest rules came.
    if (key != null && pending.lastRule >= ruleSet.lastRule()) {
      pending.answer.thenAccept(answer -> ruleSet.byProperties().put(key, answer));
    }
    return pending;
  }

  /** Entries arrive in bursts, so those written since this one travel with it. */
  private synchronized PendingAnswer askOnce(
      FilterCall call, SubscriptionRules asker, RuleSet ruleSet) {
    Position position = call.position();
    Window known = cache.at(position, asker.lastRule());
    if (known != null) {
      return shared(known, position);
    }
    List<ByteBuf> companions =
        tail != null ? tail.after(position, roomAt(position, asker) - 1) : List.of();
    if (companions.isEmpty()) {
      return ask(call, ruleSet, cache::putSingles);
    }
    try {
      List<ByteBuf> run = new ArrayList<>(companions);
      run.add(0, call.entry().data());
      Metrics.ASKED.inc();
      return PendingAnswer.of(judgeRun(position, run), position, Cost.SHARE);
    } finally {
      companions.forEach(ByteBuf::release);
    }
  }

  /** Keeps the answer from every cache. */
  PendingAnswer askAlone(FilterCall call) {
    return ask(call, rules.ruleSet(), null);
  }

  private PendingAnswer ask(
      FilterCall call, RuleSet ruleSet, java.util.function.Consumer<Window> put) {
    Metrics.ASKED.inc();
    Window window =
        send(
            call.position(),
            null,
            put,
            List.of(call.entry().data()),
            unused -> call.frame(),
            ruleSet);
    return PendingAnswer.of(window, call.position(), Cost.WHOLE);
  }

  private static PendingAnswer shared(Window window, Position position) {
    Metrics.SHARED.inc();
    return PendingAnswer.of(window, position, Cost.SHARE);
  }

  /** Returns the swept window that holds a position and serves the asker, or null. */
  public Window sweptAt(Position position, SubscriptionRules asker) {
    return cache.runAt(position, asker.lastRule());
  }

  /**
   * Counts the entries that a request from this position may hold. It ends before the next swept
   * window that serves the asker.
   */
  public long roomAt(Position position, SubscriptionRules asker) {
    return cache.gapAfter(position, asker.lastRule());
  }

  /** Sends entries in one request. Their buffers are free once this returns. */
  public Window judge(Range range) {
    return range.chosen == null
        ? judgeRun(range.first, range.entries)
        : send(
            range.first,
            range.chosen,
            cache::putSingles,
            range.entries,
            i -> EntryFrame.of(range.entries.get(i)),
            rules.ruleSet());
  }

  private Window judgeRun(Position first, List<ByteBuf> entries) {
    return send(
        first, null, cache::putRun, entries, i -> EntryFrame.of(entries.get(i)), rules.ruleSet());
  }

  /** The same, and keeps the answers from every cache. */
  public Window judgeAlone(Range range, EntryFrame[] frames) {
    return send(range.first, range.chosen, null, range.entries, i -> frames[i], rules.ruleSet());
  }

  /**
   * How the daemon is to read an entry.
   *
   * @param schema {@link TopicSchemas#NONE} if none plays a part, and null if it is not there yet
   * @param whole the payload is sent too
   */
  private record Reading(Lookup lookup, Known schema, boolean whole) {
    boolean isUnderSchema() {
      return schema != TopicSchemas.NONE;
    }

    boolean isOfHeadAlone() {
      return !isUnderSchema() && lookup != Lookup.WITH_OR_WITHOUT_SCHEMA;
    }

    int lengthToSend(ByteBuf data, EntryFrame frame) {
      return whole ? data.readableBytes() : frame.headLength();
    }
  }

  /**
   * Serves entries that are all stored already, so one look at the topic's schema does for them.
   */
  private final class Readings {
    private final PayloadNeeds needs;
    private boolean looked;
    private Known ofTopic;

    Readings(RuleSet ruleSet) {
      needs = ruleSet.payload();
    }

    Reading of(EntryFrame frame) {
      Lookup lookup = needs.lookupIn(frame);
      Known schema = lookup == Lookup.NEVER ? TopicSchemas.NONE : schemaOf(frame);
      boolean isRead =
          schema == TopicSchemas.NONE ? lookup == Lookup.WITH_OR_WITHOUT_SCHEMA : schema != null;
      return new Reading(
          lookup, schema, isRead || needs.always || frame == null || frame.isBatched());
    }

    private Known schemaOf(EntryFrame frame) {
      if (frame.hasSchema()) {
        return schemas.known(frame.schemaVersion());
      }
      if (!looked) {
        ofTopic = schemas.ofTopic();
        looked = true;
      }
      return ofTopic;
    }
  }

  private Entry entry(Position position, ByteBuf data, EntryFrame frame, Reading reading) {
    int length = reading.lengthToSend(data, frame);
    if (length > MAX_ENTRY_BYTES) {
      length = 0; // which is unreadable, and so delivered
    }
    Entry.Builder entry =
        Entry.newBuilder()
            .setVerified(true)
            .setData(UnsafeByteOperations.unsafeWrap(data.nioBuffer(data.readerIndex(), length)));
    Known schema = reading.schema();
    if (!reading.isUnderSchema()) {
      entry.setNotJson(reading.lookup() == Lookup.NOT_AS_JSON && !reading.whole());
    } else {
      entry.setAssumeSchema(!frame.hasSchema());
      if (schema != null) {
        entry.setSchemaId(schema.id()).setSchemaFault(schema.fault());
        entry.setSchemaDeleted(schema == TopicSchemas.DELETED);
      }
    }
    if (persistent) {
      entry.setPosition(
          io.github.pulsarfilter.proto.Position.newBuilder()
              .setLedgerId(position.ledger())
              .setEntryId(position.entry()));
    }
    return entry.build();
  }

  /** The third argument puts the window in the cache, or is null. */
  private Window send(
      Position first,
      List<Position> chosen,
      java.util.function.Consumer<Window> put,
      List<ByteBuf> entries,
      IntFunction<EntryFrame> frames,
      RuleSet ruleSet) {
    Window window = new Window(first, chosen, entries.size(), ruleSet.lastRule(), clock.nanos());
    // Once it is in the cache others may wait on it, so any fault must end up in it.
    CompletableFuture.completedFuture(window)
        .thenAccept(put != null ? put : unused -> {})
        .thenCompose(unused -> session.judge(request(window, entries, frames, ruleSet)))
        .thenApply(judgement -> unpack(judgement, window))
        .thenApply(answers -> attendToSchemas(window, answers))
        .whenComplete(
            (answers, failure) -> {
              if (failure != null) {
                cache.remove(window);
                window.answers.completeExceptionally(failure);
                return;
              }
              Metrics.ROUND_TRIPS.observe((clock.nanos() - window.sentAt) / 1e9);
              window.complete(answers);
              if (put != null) {
                budget.add(window.bytes, () -> evict(window));
              }
            });
    return window;
  }

  /**
   * Beside many tenants, one window can be more than this one's share. Each subscription would then
   * ask for it again.
   */
  private void evict(Window window) {
    if (shared.isAwaited.test(window)) {
      shared.tenant.awaited.add(window.bytes, () -> cache.remove(window));
    } else {
      cache.remove(window);
    }
  }

  private Judge.Builder request(
      Window window, List<ByteBuf> entries, IntFunction<EntryFrame> frames, RuleSet ruleSet) {
    Judge.Builder request = Judge.newBuilder().setTopic(topic).setNowUnixMs(clock.millis());

    Readings readings = new Readings(ruleSet);
    for (int i = 0; i < entries.size(); i++) {
      EntryFrame frame = frames.apply(i);
      window.chunks.set(i, frame != null && frame.isChunk());
      window.lengths[i] = entries.get(i).readableBytes();
      Reading reading = readings.of(frame);
      if (reading.isUnderSchema()) {
        window.mayNeedSchema(i, frame.schemaVersion());
      }
      request.addEntries(entry(window.positionAt(i), entries.get(i), frame, reading));
    }
    return request;
  }

  /** Fetches the schemas that answers lack. */
  private Answer[] attendToSchemas(Window window, Answer[] answers) {
    long[] versions = window.takeSchemaVersions();
    Map<Long, CompletableFuture<Void>> lacked = new HashMap<>();

    for (int i = 0; versions != null && i < answers.length; i++) {
      if (versions[i] != Window.NO_SCHEMA
          && answers[i].lacksSchema()
          && lacked.size() < MAX_FETCHES) {
        lacked.computeIfAbsent(versions[i], schemas::want);
      }
    }
    if (!lacked.isEmpty()) {
      window.lackedSchemas =
          CompletableFuture.allOf(lacked.values().toArray(CompletableFuture<?>[]::new));
    }
    return answers;
  }

  private Answer[] unpack(Judgement judgement, Window window) {
    int count = window.count;
    if (judgement.getAnswersCount() != count) {
      String cause =
          "the daemon gave " + judgement.getAnswersCount() + " answers for " + count + " entries";
      session.abort(cause);
      throw new IllegalStateException(cause);
    }

    Answer[] answers = new Answer[count];
    Answer miss = null;
    for (int i = 0; i < count; i++) {
      answers[i] = Answer.of(judgement.getAnswers(i), miss);
      miss = answers[i].isBareMiss() ? answers[i] : miss;
    }
    return answers;
  }
}
