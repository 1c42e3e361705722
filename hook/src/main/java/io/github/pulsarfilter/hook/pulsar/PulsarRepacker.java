package io.github.pulsarfilter.hook.pulsar;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.github.pulsarfilter.hook.broker.Entry;
import io.github.pulsarfilter.hook.broker.Repacker;
import io.github.pulsarfilter.hook.model.BatchView;
import io.github.pulsarfilter.hook.model.Bits;
import io.github.pulsarfilter.hook.model.Members;
import io.github.pulsarfilter.hook.model.Position;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.api.proto.SingleMessageMetadata;
import org.apache.pulsar.common.compression.CompressionCodecProvider;
import org.apache.pulsar.common.protocol.Commands;

/**
 * Writes a batch again, with the broker's own codecs. Subscriptions that read a batch at about the
 * same time share its decompression.
 *
 * <p>A client counts the broker's index of a message back from the batch's last. So in a repacked
 * batch it can be that of a later member.
 */
final class PulsarRepacker implements Repacker {
  /** A member with no payload that is compacted out, as Pulsar's compactor writes it. */
  private static final byte[] PLACEHOLDER =
      sized(new SingleMessageMetadata().setPayloadSize(0).setCompactedOut(true).toByteArray());

  private static final long KEPT_SECONDS = 2;
  private static final int ITEM_BYTES = 256;

  /** Stands for a batch that has been opened once. Most are never opened again. */
  private static final OpenBatch SEEN = new OpenBatch(Unpooled.EMPTY_BUFFER, new int[0]);

  /** A compacted read has other bytes at the same position. */
  private record Key(Position position, int checksum, int length) {}

  private final int maxMessageSize;
  private final Cache<Key, OpenBatch> recent;

  PulsarRepacker(int maxMessageSize, long cacheBytes) {
    this.maxMessageSize = maxMessageSize;
    this.recent =
        CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(cacheBytes)
            .<Key, OpenBatch>weigher((key, batch) -> ITEM_BYTES + batch.bytes())
            .expireAfterAccess(KEPT_SECONDS, TimeUnit.SECONDS)
            .build();
  }

  private static byte[] sized(byte[] part) {
    return ByteBuffer.allocate(Integer.BYTES + part.length).putInt(part.length).put(part).array();
  }

  @Override
  public void tick() {
    recent.cleanUp();
  }

  @Override
  public byte[] copy(Entry entry, BatchView view, Members known) {
    ByteBuf stored = entry.data();
    try {
      ByteBuf rest = Commands.skipBrokerEntryMetadataIfExist(stored.slice());
      int lead = rest.readerIndex();
      // Every entry of a non-persistent topic is in ledger 0.
      Key key =
          entry.position().ledger() > 0 && Commands.hasChecksum(rest)
              ? new Key(entry.position(), Commands.readChecksum(rest), rest.readableBytes())
              : null;
      MessageMetadata metadata = new MessageMetadata();
      Commands.parseMessageMetadata(rest, metadata);
      ByteBuf chosen = choose(stored, key, view, known);
      ByteBuf written =
          chosen != null
              ? write(metadata.setNumMessagesInBatch(view.members().cardinality()), chosen)
              : null;
      return written != null
          ? withLead(
              stored.slice(stored.readerIndex(), lead),
              written,
              Math.max(maxMessageSize, stored.readableBytes()))
          : null;
    } catch (IOException | RuntimeException damaged) {
      return null;
    }
  }

  private ByteBuf choose(ByteBuf stored, Key key, BatchView view, Members given)
      throws IOException {
    OpenBatch known = key != null ? recent.getIfPresent(key) : null;
    if (known != null && known != SEEN) {
      return choose(known, view);
    } else if (OpenBatch.isDamaged(stored)) {
      return null;
    } else if (Bits.covers(given.indexes(), view.shown())) {
      return choose(OpenBatch.of(given, view.size()), view);
    }
    OpenBatch opened = OpenBatch.of(stored);
    try {
      if (key != null) {
        recent.put(key, known == SEEN ? opened.onHeap() : SEEN);
      }
      return choose(opened, view);
    } finally {
      opened.members().release();
    }
  }

  private static ByteBuf choose(OpenBatch batch, BatchView view) {
    int length =
        view.shown().stream().map(batch::lengthOf).sum() + view.hidden() * PLACEHOLDER.length;
    ByteBuf chosen = Unpooled.wrappedBuffer(new byte[length]).clear();
    for (int index = view.members().nextSetBit(0);
        index >= 0;
        index = view.members().nextSetBit(index + 1)) {
      if (view.shown().get(index)) {
        batch.write(index, chosen);
      } else {
        chosen.writeBytes(PLACEHOLDER);
      }
    }
    return chosen;
  }

  private static ByteBuf write(MessageMetadata metadata, ByteBuf members) {
    metadata.setUncompressedSize(members.readableBytes());
    ByteBuf payload =
        CompressionCodecProvider.getCompressionCodec(metadata.getCompression()).encode(members);
    try {
      return Commands.serializeMetadataAndPayload(Commands.ChecksumType.Crc32c, metadata, payload);
    } finally {
      payload.release();
    }
  }

  /** Returns null if it is over the limit. */
  private static byte[] withLead(ByteBuf lead, ByteBuf written, int limit) {
    try {
      byte[] copy =
          written.readableBytes() <= limit
              ? new byte[lead.readableBytes() + written.readableBytes()]
              : null;
      if (copy != null) {
        Unpooled.wrappedBuffer(copy).clear().writeBytes(lead).writeBytes(written);
      }
      return copy;
    } finally {
      written.release();
    }
  }
}
