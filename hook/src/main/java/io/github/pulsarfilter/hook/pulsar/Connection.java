package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Admission;
import io.github.pulsarfilter.hook.broker.ConsumerCommands;
import io.github.pulsarfilter.hook.broker.ConsumerCommands.Translator;
import io.github.pulsarfilter.hook.broker.ReadAhead;
import io.github.pulsarfilter.hook.model.Ack;
import io.github.pulsarfilter.hook.model.AckType;
import io.github.pulsarfilter.hook.model.DeliveryId;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import io.github.pulsarfilter.hook.telemetry.Threads;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.pulsar.broker.service.Consumer;
import org.apache.pulsar.broker.service.ServerCnx;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.common.api.proto.BaseCommand;
import org.apache.pulsar.common.api.proto.CommandAck;
import org.apache.pulsar.common.api.proto.CommandFlow;
import org.apache.pulsar.common.api.proto.CommandGetLastMessageId;
import org.apache.pulsar.common.api.proto.CommandRedeliverUnacknowledgedMessages;
import org.apache.pulsar.common.api.proto.CommandSeek;
import org.apache.pulsar.common.api.proto.MessageIdData;
import org.apache.pulsar.common.api.proto.ServerError;
import org.apache.pulsar.common.protocol.Commands;

/**
 * Sees a client's commands just before the broker does, and rewrites acknowledgements, requests for
 * redelivery, seeks and permits.
 */
final class Connection extends ChannelInboundHandlerAdapter {
  private static final String NAME = "filterd";
  private static final String BROKERS_OWN = "handler";
  private static final int TYPE_TAG = 1 << 3;
  private static final long MAX_WITHHELD_MILLIS = 250;

  private static final Set<BaseCommand.Type> REWRITTEN =
      EnumSet.of(
          BaseCommand.Type.ACK,
          BaseCommand.Type.FLOW,
          BaseCommand.Type.SEEK,
          BaseCommand.Type.REDELIVER_UNACKNOWLEDGED_MESSAGES,
          BaseCommand.Type.GET_LAST_MESSAGE_ID);

  private final ServerCnx cnx;
  private final ConsumerCommands commands;
  private final ReadAhead ahead;
  private final Admission admission;
  private final BaseCommand parsed = new BaseCommand();
  private final AckInProgress acknowledging = new AckInProgress();
  final FlowAccounts flows;
  private boolean hasSender;
  private LastMessageIds lastIds; // null until a filtered Reader asks

  private Connection(
      ServerCnx cnx, ConsumerCommands commands, ReadAhead ahead, Admission admission) {
    this.cnx = cnx;
    this.commands = commands;
    this.ahead = ahead;
    this.admission = admission;
    this.flows = new FlowAccounts(cnx);
  }

  /** Runs on the channel's thread. */
  static void install(
      Channel channel, ConsumerCommands commands, ReadAhead ahead, Admission admission) {
    if (channel.pipeline().get(NAME) == null
        && channel.pipeline().get(BROKERS_OWN) instanceof ServerCnx cnx) {
      channel
          .pipeline()
          .addBefore(BROKERS_OWN, NAME, new Connection(cnx, commands, ahead, admission));
    }
  }

  /** Returns null if the consumer's connection has none of these. */
  static Connection of(Consumer consumer) {
    return consumer.cnx() instanceof ServerCnx cnx
            && cnx.ctx().pipeline().get(NAME) instanceof Connection connection
        ? connection
        : null;
  }

  static boolean isAcknowledging(Consumer consumer, Position position) {
    Connection connection = of(consumer);
    return connection != null && connection.acknowledging.deletes(consumer.consumerId(), position);
  }

  synchronized void installSender() {
    if (!hasSender) {
      Sender.install(cnx, this);
      hasSender = true;
    }
  }

  void close() {
    cnx.ctx().close();
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (!(message instanceof ByteBuf frame) || !parse(frame)) {
      context.fireChannelRead(message);
      return;
    }
    ByteBuf passed = null;
    try {
      BaseCommand command =
          switch (parsed.getType()) {
            case ACK -> acknowledge(parsed.getAck());
            case FLOW -> flow(parsed.getFlow());
            case REDELIVER_UNACKNOWLEDGED_MESSAGES ->
                redeliver(parsed.getRedeliverUnacknowledgedMessages());
            case SEEK -> seek(parsed.getSeek());
            case GET_LAST_MESSAGE_ID -> lastMessageId(parsed.getGetLastMessageId());
            default -> parsed;
          };
      passed =
          command == parsed
              ? frame.retain()
              : command != null
                  ? Commands.serializeWithSize(command).skipBytes(Integer.BYTES)
                  : null;
      if (command != null && command.getType() == BaseCommand.Type.ACK) {
        acknowledging.begin(command.getAck());
      }
    } catch (Throwable fault) {
      Threads.logFault(fault);
      close(); // what is unacknowledged comes again
    } finally {
      frame.release();
    }
    if (passed != null) {
      context.fireChannelRead(passed); // this throws nothing
      acknowledging.end();
    }
  }

  /**
   * Returns false for a command that is none of ours. The broker has the same parser, and so
   * refuses one that fails here.
   */
  private boolean parse(ByteBuf frame) {
    try {
      int at = frame.readerIndex() + Integer.BYTES;
      if (frame.getByte(at) == TYPE_TAG
          && !REWRITTEN.contains(BaseCommand.Type.valueOf(frame.getByte(at + 1)))) {
        return false;
      }
      ByteBuf command = frame.duplicate();
      parsed.parseFrom(command, command.readInt());
      return true;
    } catch (RuntimeException malformed) {
      return false;
    }
  }

  /** Returns null where the broker ignores the command. */
  private Consumer consumer(long id) {
    CompletableFuture<Consumer> consumer = cnx.getConsumers().get(id);
    return consumer != null && !consumer.isCompletedExceptionally() ? consumer.getNow(null) : null;
  }

  private Translator translatorFor(Consumer consumer, boolean needed) {
    return consumer == null
        ? null
        : commands.translatorFor(
            new PulsarSubscription(consumer.getSubscription()),
            new PulsarConsumer(consumer),
            needed);
  }

  // These return the command to pass on, or null.

  private BaseCommand acknowledge(CommandAck ack) {
    Consumer consumer = consumer(ack.getConsumerId());
    if (consumer == null && cnx.getConsumers().containsKey(ack.getConsumerId())) {
      return null; // it could be there by the time that the broker looks
    }
    if (lastIds != null && consumer != null) {
      flows.of(consumer).hasAcknowledged = true;
    }
    AckType type =
        new AckType(
            ack.getAckType() == CommandAck.AckType.Cumulative,
            ack.hasTxnidMostBits() && ack.hasTxnidLeastBits());
    boolean tagged = hasTags(ack);
    Translator translator =
        translatorFor(
            consumer,
            tagged
                || (type.cumulative()
                    && ack.getMessageIdsCount() > 0
                    && ack.getMessageIdAt(0).getAckSetsCount() > 0));
    if (translator == null) {
      return parsed;
    }
    List<Ack> seen = new ArrayList<>(ack.getMessageIdsCount());
    for (int i = 0; i < ack.getMessageIdsCount(); i++) {
      seen.add(ackOf(ack.getMessageIdAt(i)));
    }
    List<Ack> stored = translator.acknowledge(new PulsarConsumer(consumer), type, seen);
    if (!tagged && seen.equals(stored)) {
      return parsed;
    }
    if (stored == null || stored.isEmpty()) {
      if (ack.hasRequestId()) {
        cnx.ctx()
            .writeAndFlush(
                stored != null
                    ? Commands.newAckResponse(ack.getRequestId(), null, null, ack.getConsumerId())
                    : Commands.newAckResponse(
                        ack.getRequestId(),
                        ServerError.TransactionConflict,
                        "filterd cannot tell which message of its batch this id names; it will be"
                            + " delivered again",
                        ack.getConsumerId()));
      }
      return null;
    }
    BaseCommand command = new BaseCommand().setType(BaseCommand.Type.ACK);
    CommandAck translated = command.setAck().copyFrom(ack).clearMessageId();
    for (Ack each : stored) {
      MessageIdData id =
          translated
              .addMessageId()
              .setLedgerId(each.position().ledger())
              .setEntryId(each.position().entry());
      if (each.size() > 0) {
        id.setBatchSize(each.size());
      }
      if (!each.isWhole()) {
        Arrays.stream(each.pending().toLongArray()).forEach(id::addAckSet);
      }
    }
    return command;
  }

  private BaseCommand redeliver(CommandRedeliverUnacknowledgedMessages request) {
    List<DeliveryId> ids =
        IntStream.range(0, request.getMessageIdsCount())
            .mapToObj(i -> idOf(request.getMessageIdAt(i)))
            .toList();
    Consumer consumer = consumer(request.getConsumerId());
    Translator translator = translatorFor(consumer, false);
    if (translator != null) {
      translator.handingBack(
          new PulsarConsumer(consumer), ids.stream().map(DeliveryId::position).toList());
    }
    if (ids.stream().noneMatch(DeliveryId::isTagged)) {
      return parsed;
    }
    BaseCommand command = new BaseCommand().copyFrom(parsed);
    for (MessageIdData id : command.getRedeliverUnacknowledgedMessages().getMessageIdsList()) {
      Position stored = idOf(id).position();
      id.setLedgerId(stored.ledger()).setEntryId(stored.entry());
    }
    return command;
  }

  private static boolean hasTags(CommandAck ack) {
    for (int i = 0; i < ack.getMessageIdsCount(); i++) {
      if (idOf(ack.getMessageIdAt(i)).isTagged()) {
        return true;
      }
    }
    return false;
  }

  private static DeliveryId idOf(MessageIdData id) {
    return DeliveryId.of(id.getLedgerId(), id.getEntryId());
  }

  private static Ack ackOf(MessageIdData id) {
    long[] words = new long[id.getAckSetsCount()];
    Arrays.setAll(words, id::getAckSetAt);
    BitSet pending = words.length > 0 ? BitSet.valueOf(words) : null;
    DeliveryId held = idOf(id);
    return new Ack(
        held.position(),
        pending == null || pending.isEmpty() ? null : pending,
        id.hasBatchSize() ? Math.max(0, id.getBatchSize()) : 0,
        held.tag());
  }

  /**
   * Java names a batch's member by an ack set of those from it on, and Go by its index. C++ keeps
   * that to itself, and so does Java for an id that has no batch size. Such a seek, or one by a
   * producer's id, skips nothing after that member, and if inclusive shows the stored one.
   */
  private BaseCommand seek(CommandSeek seek) {
    Consumer consumer = consumer(seek.getConsumerId());
    MessageIdData id =
        seek.hasMessageId()
            ? seek.getMessageId()
            : new MessageIdData().setLedgerId(-1).setEntryId(-1);
    Ack to = ackOf(id);
    if (to.isTagged()) { // the library would skip all that comes before that id
      String why = "filterd has tagged this id; seek to its stored position, " + to.position();
      cnx.getCommandSender()
          .sendErrorResponse(seek.getRequestId(), ServerError.NotAllowedError, why);
      return null;
    }
    int index = to.isWhole() ? id.getBatchIndex() : to.pending().nextSetBit(0);
    boolean isGo = String.valueOf(cnx.getClientVersion()).matches("Pulsar.Go.*");
    if (index < 0 && !isGo) {
      index = ConsumerCommands.ANY_INDEX;
    }
    if (id.getEntryId() < 0 || id.getEntryId() > Integer.MAX_VALUE) {
      index = -1; // the earliest or the latest
    }
    boolean resumes = seek.hasMessageId() && isGo;
    Translator translator = translatorFor(consumer, index >= 0 || resumes);
    if (translator == null
        || translator.seek(
            new PulsarConsumer(consumer),
            to.position(),
            index,
            to.isWhole() ? to.size() : to.pending().length(),
            resumes)
        || to.isWhole()) {
      return parsed;
    }
    BaseCommand command = new BaseCommand().setType(BaseCommand.Type.SEEK);
    command.setSeek().copyFrom(seek).setMessageId().clearAckSet();
    return command;
  }

  /** Python and Node.js use that library. */
  static boolean isCpp(String clientVersion) {
    return clientVersion != null && clientVersion.startsWith("Pulsar-CPP");
  }

  private BaseCommand lastMessageId(CommandGetLastMessageId request) {
    Consumer consumer = consumer(request.getConsumerId());
    if (consumer == null || !new PulsarConsumer(consumer).mayBeReader()) {
      return parsed;
    }
    PulsarSubscription subscription = new PulsarSubscription(consumer.getSubscription());
    PulsarConsumer reader = new PulsarConsumer(consumer);
    CompletableFuture<Void> admitted =
        admission.admit(subscription, reader); // it may have sent no permits yet
    if (!admitted.isDone() || subscription.isFiltered(reader)) {
      if (lastIds == null) {
        lastIds = new LastMessageIds(ahead);
        cnx.ctx().pipeline().addBefore(NAME, null, lastIds);
      }
      lastIds.asked(
          request.getRequestId(), new LastMessageIds.Request(reader, flows.of(consumer), admitted));
    }
    return parsed;
  }

  private BaseCommand flow(CommandFlow flow) {
    Consumer consumer = consumer(flow.getConsumerId());
    if (consumer == null || flow.getMessagePermits() <= 0) {
      return parsed;
    }
    FlowAccount account = flows.of(consumer);
    int permits = flows.flow(consumer, flow.getMessagePermits());
    if (account.ready == null) {
      account.ready = prepareFor(consumer, permits);
    }
    if (!isReady(account.ready)) {
      account.ready.whenCompleteAsync(
          (unused, failure) -> flowLate(consumer, permits, failure), cnx::execute);
      return null;
    }
    if (permits == 0 || permits == flow.getMessagePermits()) {
      return permits == 0 ? null : parsed;
    }
    BaseCommand command = new BaseCommand().setType(BaseCommand.Type.FLOW);
    command.setFlow().setConsumerId(flow.getConsumerId()).setMessagePermits(permits);
    return command;
  }

  private static boolean isReady(CompletableFuture<Void> step) {
    return step.isDone() && !step.isCompletedExceptionally();
  }

  /** Returns what a new consumer's permits wait for. */
  private CompletableFuture<Void> prepareFor(Consumer consumer, int permits) {
    PulsarSubscription subscription = new PulsarSubscription(consumer.getSubscription());
    CompletableFuture<Void> admitted = admission.admit(subscription, new PulsarConsumer(consumer));
    CompletableFuture<Void> firstRead =
        isReady(admitted) ? ahead.beforeFirstRead(subscription, permits) : null;
    return firstRead != null
        ? firstRead.completeOnTimeout(null, MAX_WITHHELD_MILLIS, TimeUnit.MILLISECONDS)
        : admitted;
  }

  private void flowLate(Consumer consumer, int permits, Throwable failure) {
    if (consumer(consumer.consumerId()) != consumer) {
      return;
    }
    if (failure != null) {
      new SubscriptionLog(new PulsarSubscription(consumer.getSubscription()))
          .once(
              "admission",
              "a consumer is disconnected, since it could get unfiltered messages: "
                  + failure.getMessage());
      consumer.disconnect();
    } else if (permits > 0) {
      consumer.flowPermits(permits);
    }
  }

  /**
   * Call before the messages are written, with what the broker charged for them beyond those that
   * are shown.
   */
  void correctPermits(long consumerId, Subscription subscription, int overcharged, int hidden) {
    Consumer consumer = consumer(consumerId);
    if (consumer != null && consumer.getSubscription() == subscription) {
      cnx.execute(
          () -> {
            if (consumer(consumerId) == consumer) {
              flows.of(consumer).sent(Math.max(0, -overcharged), hidden);
              if (overcharged > 0) {
                consumer.flowPermits(overcharged);
              }
            }
          });
    }
  }
}
