package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.ReadAhead;
import io.github.pulsarfilter.hook.model.MessageId;
import io.github.pulsarfilter.hook.model.Position;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.common.api.proto.BaseCommand;
import org.apache.pulsar.common.api.proto.CommandGetLastMessageIdResponse;
import org.apache.pulsar.common.api.proto.MessageIdData;
import org.apache.pulsar.common.protocol.Commands;

/** Has the broker's answer to a filtered Reader name the last message that it is to get. */
final class LastMessageIds extends ChannelOutboundHandlerAdapter {
  private static final int TYPE_AT = 2 * Integer.BYTES + 1;

  /** A request that the broker refuses is never answered so. */
  private static final int MAX_REQUESTS = 1000;

  record Request(PulsarConsumer reader, FlowAccount account, CompletableFuture<Void> admitted) {}

  private final ReadAhead ahead;
  private final Map<Long, Request> requests = new LinkedHashMap<>();

  LastMessageIds(ReadAhead ahead) {
    this.ahead = ahead;
  }

  void asked(long id, Request request) {
    requests.put(id, request);
    if (requests.size() > MAX_REQUESTS) {
      requests.remove(requests.keySet().iterator().next());
    }
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
    if (requests.isEmpty()
        || !(message instanceof ByteBuf frame)
        || frame.readableBytes() <= TYPE_AT
        || frame.getByte(frame.readerIndex() + TYPE_AT)
            != BaseCommand.Type.GET_LAST_MESSAGE_ID_RESPONSE_VALUE) {
      context.write(message, promise);
      return;
    }
    ByteBuf bytes = frame.duplicate().skipBytes(Integer.BYTES);
    BaseCommand parsed = new BaseCommand();
    parsed.parseFrom(bytes, bytes.readInt());
    Request request = requests.remove(parsed.getGetLastMessageIdResponse().getRequestId());
    if (request == null
        || parsed.getGetLastMessageIdResponse().getLastMessageId().getEntryId() < 0) {
      context.write(message, promise);
      return;
    }
    BaseCommand answer = new BaseCommand().copyFrom(parsed);
    frame.release();
    MessageIdData last = answer.setGetLastMessageIdResponse().setLastMessageId();
    MessageId stored =
        new MessageId(new Position(last.getLedgerId(), last.getEntryId()), last.getBatchIndex());
    PulsarSubscription subscription =
        new PulsarSubscription(request.reader.inner().getSubscription());
    if (!request.account.hasAcknowledged) {
      rewind(answer.setGetLastMessageIdResponse(), ahead.firstSentTo(subscription, request.reader));
    }
    request
        .admitted
        .thenCompose(unused -> ahead.lastMessageFor(subscription, request.reader, stored))
        .thenAccept(id -> name(id, answer.setGetLastMessageIdResponse()))
        .whenComplete(
            (lowered, unreadable) ->
                context.writeAndFlush(Commands.serializeWithSize(answer), promise));
  }

  /**
   * A Reader that has taken nothing yet goes by its cursor, which the plugin moves past a batch as
   * it is sent. With that still under way, its loop would end before it began.
   */
  private static void rewind(CommandGetLastMessageIdResponse answer, Position firstSent) {
    if (firstSent != null && answer.hasConsumerMarkDeletePosition()) {
      answer
          .setConsumerMarkDeletePosition()
          .setLedgerId(firstSent.ledger())
          .setEntryId(firstSent.entry() - 1);
    }
  }

  /** After a seek by time, Go takes any id past the cursor for a message, even with no entry. */
  private static void name(MessageId id, CommandGetLastMessageIdResponse answer) {
    long ledger = id.position().ledger();
    if (id.position().entry() < 0 && answer.hasConsumerMarkDeletePosition()) {
      ledger = Math.min(ledger, answer.getConsumerMarkDeletePosition().getLedgerId());
    }
    answer
        .setLastMessageId()
        .setLedgerId(ledger)
        .setEntryId(id.position().entry())
        .setBatchIndex(id.index());
  }
}
