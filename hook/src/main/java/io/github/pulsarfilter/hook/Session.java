package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.proto.AddRule;
import io.github.pulsarfilter.proto.Hello;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Judgement;
import io.github.pulsarfilter.proto.RemoveRule;
import io.github.pulsarfilter.proto.Request;
import io.github.pulsarfilter.proto.Response;
import io.github.pulsarfilter.proto.RuleStatus;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** One stream to the daemon. Rules, and so answers, mean nothing outside their session. */
final class Session {
  private static final MethodDescriptor.Marshaller<Request> REQUESTS =
      ProtoLiteUtils.marshaller(Request.getDefaultInstance());
  private static final MethodDescriptor<InputStream, Response> METHOD =
      MethodDescriptor.newBuilder(
              new Serialized(), ProtoLiteUtils.marshaller(Response.getDefaultInstance()))
          .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
          .setFullMethodName("filterd.v1.Filter/Session")
          .build();

  private final ClientCall<InputStream, Response> call;
  private final long timeoutMillis;
  private final AtomicLong lastId = new AtomicLong();
  private final Map<Long, CompletableFuture<Response>> waiting = new ConcurrentHashMap<>();
  private volatile boolean answering;
  private volatile boolean ended;

  Session(Channel channel, long timeoutMillis) {
    this.call = channel.newCall(METHOD, CallOptions.DEFAULT);
    this.timeoutMillis = timeoutMillis;
  }

  void open(
      Map<String, String> brokerSettings,
      Consumer<Iterable<String>> onWelcome,
      Consumer<String> onEnd) {
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onMessage(Response response) {
            answering = true;
            switch (response.getKindCase()) {
              case WELCOME -> onWelcome.accept(response.getWelcome().getWarningsList());
              case RULE_STATUS -> complete(response.getRuleStatus().getId(), response);
              case JUDGEMENT -> complete(response.getJudgement().getId(), response);
              default -> {}
            }
            call.request(1);
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            end();
            onEnd.accept(
                status.getCode()
                    + ": "
                    + (status.getCause() != null
                        ? status.getCause().getMessage()
                        : status.getDescription()));
          }
        },
        new Metadata());
    call.request(64);
    Hello hello = Hello.newBuilder().putAllBrokerSettings(brokerSettings).build();
    call.sendMessage(REQUESTS.stream(Request.newBuilder().setHello(hello).build()));
  }

  boolean isAnswering() {
    return answering && !ended;
  }

  boolean hasEnded() {
    return ended;
  }

  /** Returns an id for a rule or a request, greater than any before it. */
  long nextId() {
    return lastId.incrementAndGet();
  }

  CompletableFuture<RuleStatus> addRule(AddRule rule) {
    return ask(rule.getId(), Request.newBuilder().setAddRule(rule))
        .thenApply(Response::getRuleStatus);
  }

  void removeRule(long id) {
    send(Request.newBuilder().setRemoveRule(RemoveRule.newBuilder().setId(id)).build());
  }

  /**
   * Sends the request, whose entries may point into buffers that are released once this returns.
   */
  CompletableFuture<Judgement> judge(Judge.Builder request) {
    long id = nextId();
    return ask(id, Request.newBuilder().setJudge(request.setId(id)))
        .thenApply(Response::getJudgement);
  }

  /** Waits for an answer. After one missed deadline nobody waits until the daemon speaks again. */
  <T> T await(CompletableFuture<T> answer) throws Undecided {
    try {
      return answer.get(isAnswering() ? timeoutMillis : 0, TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      if (answering) {
        answering = false;
        judge(
            Judge.newBuilder()); // a daemon that is only busy with one request answers this at once
      }
      throw new Undecided(
          "daemon_late", "the daemon took over " + timeoutMillis + " ms to answer", answer::isDone);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Undecided("daemon_late", "the wait for the daemon was interrupted", () -> true);
    } catch (ExecutionException e) {
      throw new Undecided("daemon_away", "the session with the daemon ended", () -> true);
    }
  }

  /** Ends a session whose answers cannot be trusted. */
  void abort(String cause) {
    end();
    call.cancel(cause, null);
  }

  private CompletableFuture<Response> ask(long id, Request.Builder request) {
    CompletableFuture<Response> response = new CompletableFuture<>();
    waiting.put(id, response);
    send(request.build());
    if (ended) {
      end();
    }
    return response;
  }

  private void send(Request request) {
    try {
      InputStream bytes = REQUESTS.stream(request);
      synchronized (call) {
        if (ended) {
          return;
        }
        call.sendMessage(bytes);
      }
      // An open stream copies at once. A later copy could read a buffer that holds another entry.
      if (bytes.available() > 0) {
        abort("a request was not sent at once");
      }
    } catch (IOException | RuntimeException e) {
      abort("a request could not be sent: " + e);
    }
  }

  private void complete(long id, Response response) {
    CompletableFuture<Response> future = waiting.remove(id);
    if (future != null) {
      future.complete(response);
    }
  }

  private void end() {
    ended = true;
    IOException cause = new IOException("the session ended");
    waiting.forEach(
        (id, future) -> {
          waiting.remove(id);
          future.completeExceptionally(cause);
        });
  }

  private static final class Serialized implements MethodDescriptor.Marshaller<InputStream> {
    @Override
    public InputStream stream(InputStream bytes) {
      return bytes;
    }

    @Override
    public InputStream parse(InputStream bytes) {
      return bytes;
    }
  }
}
