package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.TestLog.Listener;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.simulation.World.SimThread;
import io.github.pulsarfilter.proto.Action;
import io.github.pulsarfilter.proto.AddRule;
import io.github.pulsarfilter.proto.Answer;
import io.github.pulsarfilter.proto.Entry;
import io.github.pulsarfilter.proto.Judgement;
import io.github.pulsarfilter.proto.Match;
import io.github.pulsarfilter.proto.Miss;
import io.github.pulsarfilter.proto.Reads;
import io.github.pulsarfilter.proto.Request;
import io.github.pulsarfilter.proto.Response;
import io.github.pulsarfilter.proto.Role;
import io.github.pulsarfilter.proto.RuleOutdated;
import io.github.pulsarfilter.proto.RuleStatus;
import io.github.pulsarfilter.proto.SubscriptionType;
import io.github.pulsarfilter.proto.Welcome;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/**
 * The daemon, behind gRPC's own interface. It speaks the real protocol, and can be slow or away.
 */
final class SimDaemon extends ManagedChannel {
  private record Rule(Selector selector, boolean hasModel) {}

  private final World world;
  private final Log log;
  private final World.SimThread process;
  private final World.SimThread replies;
  private final List<Call> sessions = new ArrayList<>();
  private long awayUntil;
  boolean hasModel;

  SimDaemon(World world, Log log, boolean hasModel) {
    this.world = world;
    this.log = log;
    this.hasModel = hasModel;
    this.process = world.new SimThread(false);
    this.replies = world.new SimThread(true);
  }

  void stall(long millis) {
    process.busyUntil = world.now + millis * World.MILLI;
  }

  /** It tells nobody of the model, since its sessions end. */
  void restart(long millis, boolean withModel) {
    List.copyOf(sessions).forEach(Call::end);
    awayUntil = world.now + millis * World.MILLI;
    process.busyUntil = 0;
    hasModel = withModel;
  }

  void changeModel(boolean present) {
    hasModel = present;
    for (Call session : sessions) {
      session.rules.forEach(
          (id, rule) -> {
            if (rule.selector.kind() == Selector.Kind.NEEDS_MODEL && session.outdated.add(id)) {
              session.reply(
                  Response.newBuilder().setRuleOutdated(RuleOutdated.newBuilder().setId(id)));
            }
          });
    }
  }

  /** For a backlog, one that is not stable may want every message. */
  private static Selector selectorOf(AddRule rule) {
    Selector stated = Selector.in(rule.getSettingsMap());
    boolean isOpen =
        stated.kind() == Selector.Kind.READS_CLOCK || stated.kind() == Selector.Kind.NEEDS_MODEL;
    return isOpen && rule.getRole() == Role.ROLE_BACKLOG ? Selector.NONE : stated;
  }

  private static RuleStatus.Builder statusOf(AddRule rule) {
    Selector.Kind kind = selectorOf(rule).kind();
    RuleStatus.Builder status = RuleStatus.newBuilder().setId(rule.getId());
    if (kind == Selector.Kind.BROKEN) {
      return status.setError("selector is broken");
    }
    status
        .setSelectsAll(kind == Selector.Kind.NONE)
        .setIgnoresPayload(true)
        .setCacheable(kind != Selector.Kind.READS_CLOCK);
    boolean plain = kind == Selector.Kind.NONE || kind == Selector.Kind.PLAIN;
    if (plain) {
      status.setStable(true).setReads(Reads.newBuilder().addProperties("v"));
    }
    if (rule.getRole() != Role.ROLE_CONSUMER) {
      return status
          .setAppliesTtl(true)
          .setMissesAreFinal(plain && kind == Selector.in(rule.getSettingsMap()).kind());
    }
    boolean shared = rule.getSubscriptionType() == SubscriptionType.SUBSCRIPTION_TYPE_SHARED;
    boolean checks = Keys.checks(rule.getSettingsMap(), false);
    Action waits = shared ? Action.ACTION_RESCHEDULE : Action.ACTION_HOLD;
    return status
        .setOnMiss(
            rule.getSettingsMap().containsValue("drop") ? Miss.MISS_DROP_UNWANTED : Miss.MISS_LEAVE)
        .setOnLeave(checks && !shared ? Action.ACTION_ACCEPT : waits)
        .setOnMixed(checks ? Action.ACTION_ACCEPT : waits);
  }

  private final class Call extends ClientCall<InputStream, Response> {
    private final Map<Long, Rule> rules = new TreeMap<>();
    private final Set<Long> outdated = new HashSet<>();
    private Listener<Response> listener;
    private boolean closed;

    @Override
    public void start(Listener<Response> responses, Metadata headers) {
      listener = responses;
      sessions.add(this);
      if (world.now < awayUntil) {
        end();
      }
    }

    void end() {
      if (sessions.remove(this)) {
        replies.execute(
            () -> {
              closed = true;
              listener.onClose(Status.UNAVAILABLE, new Metadata());
            });
      }
    }

    void reply(Response.Builder response) {
      replies.execute(
          () -> {
            if (!closed) {
              listener.onMessage(response.build());
            }
          });
    }

    @Override
    public void sendMessage(InputStream bytes) {
      try {
        byte[] whole = new byte[bytes.available()];
        bytes.readNBytes(whole, 0, whole.length);
        Request request = Request.parseFrom(whole);
        process.execute(() -> serve(request));
      } catch (IOException e) {
        world.unexpected(e);
      }
    }

    private void serve(Request request) {
      if (!sessions.contains(this)) {
        return;
      }
      Response.Builder response = Response.newBuilder();
      if (request.hasHello()) {
        reply(
            response.setWelcome(
                Welcome.newBuilder().addAllFeatures(request.getHello().getFeaturesList())));
      } else if (request.hasAddRule()) {
        rules.put(
            request.getAddRule().getId(), new Rule(selectorOf(request.getAddRule()), hasModel));
        reply(response.setRuleStatus(statusOf(request.getAddRule())));
      } else if (request.hasRemoveRule()) {
        rules.remove(request.getRemoveRule().getId());
      } else {
        Judgement.Builder judgement = Judgement.newBuilder().setId(request.getJudge().getId());
        request.getJudge().getEntriesList().forEach(entry -> judgement.addAnswers(answer(entry)));
        // Judgements may return out of order.
        process.after(
            world.chance(20) ? 40 : 0, null, () -> reply(response.setJudgement(judgement)));
      }
    }

    private Answer.Builder answer(Entry sent) {
      StoredEntry entry =
          log.get(
              log.index(
                  new Position(sent.getPosition().getLedgerId(), sent.getPosition().getEntryId())));
      Answer.Builder answer =
          Answer.newBuilder().setSize(entry.values().length).setLaterChunk(entry.isLaterChunk());
      if (entry.isMarker() || entry.isLaterChunk()) {
        return answer;
      } else if (entry.expiresAt() > 0) {
        answer.addAllExpiresAtUnixMs(Collections.nCopies(entry.values().length, entry.expiresAt()));
      }
      rules.forEach(
          (id, rule) -> {
            Selector.Kind kind = rule.selector.kind();
            if (kind == Selector.Kind.NEEDS_MODEL && !rule.hasModel) {
              answer.addMatches(
                  Match.newBuilder()
                      .setRule(id)
                      .addUndecided(entry.allMembers())
                      .setLacksModel("no such model"));
            } else if (kind != Selector.Kind.NONE
                && kind != Selector.Kind.BROKEN
                && rule.selector.select(entry) != 0) {
              answer.addMatches(
                  Match.newBuilder().setRule(id).addSelected(rule.selector.select(entry)));
            }
          });
      return answer;
    }

    @Override
    public void cancel(String message, Throwable cause) {
      end();
    }

    @Override
    public void request(int count) {}

    @Override
    public void halfClose() {}
  }

  @Override
  @SuppressWarnings("unchecked")
  public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, CallOptions options) {
    return (ClientCall<Q, A>) new Call();
  }

  @Override
  public String authority() {
    return "simulated";
  }

  @Override
  public ManagedChannel shutdownNow() {
    List.copyOf(sessions).forEach(Call::end);
    return this;
  }

  @Override
  public ManagedChannel shutdown() {
    return shutdownNow();
  }

  @Override
  public boolean isShutdown() {
    return false;
  }

  @Override
  public boolean isTerminated() {
    return false;
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) {
    return false;
  }
}
