package io.github.pulsarfilter.hook.pulsar;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.hook.model.Outgoing;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import org.apache.bookkeeper.mledger.Entry;
import org.apache.bookkeeper.mledger.impl.EntryImpl;
import org.apache.pulsar.broker.service.EntryAndMetadata;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SubstituteTest {
  private static final String STORED = "the stored bytes";
  private static final byte[] THIN = "thin".getBytes(UTF_8);

  private final ByteBuf buffer =
      PooledByteBufAllocator.DEFAULT
          .directBuffer()
          .writeBytes(("ledger" + STORED).getBytes(UTF_8))
          .skipBytes("ledger".length());
  private final EntryImpl cached = EntryImpl.create(1, 2, buffer);
  private final Entry offered =
      EntryAndMetadata.create(EntryAndMetadata.create(EntryImpl.create(cached), null), null);

  /** Does what the broker's sender does. */
  private static String send(Entry entry) {
    ByteBuf data = entry.getDataBuffer().retain();
    ByteBuf written = data.retainedDuplicate();
    data.release();
    String text = written.toString(UTF_8);
    written.release();
    entry.release();
    return text;
  }

  @AfterEach
  void theCacheKeepsItsBytesAndNothingElseDoes() {
    assertEquals(STORED, send(cached));
    assertEquals(1, buffer.refCnt());
    buffer.release();
  }

  @Test
  void theCopyIsMeasuredAtOnceAndSentOnceItIsSwappedIn() {
    ByteBuf measured = offered.getDataBuffer();
    new PulsarEntry(offered).sendAs(new Outgoing(null, THIN));
    assertEquals(THIN.length, measured.readableBytes());
    assertEquals(STORED, offered.getDataBuffer().toString(UTF_8)); // as a later filter sees it
    ((Substitute) offered.getDataBuffer()).swap();
    assertEquals("thin", send(offered));
  }

  @Test
  void theLastOfSeveralFormsIsSent() {
    new PulsarEntry(offered).sendAs(new Outgoing(null, THIN));
    new PulsarEntry(offered).sendAs(new Outgoing(null, null));
    ((Substitute) offered.getDataBuffer()).swap();
    assertEquals(STORED, send(offered));
  }

  @Test
  void anEntryThatAnotherHoldsCannotBeChanged() {
    EntryImpl own = EntryImpl.create(cached);
    assertTrue(new PulsarEntry(own).canSendAs());
    own.retain();
    assertFalse(new PulsarEntry(own).canSendAs());
    own.release(2);
    offered.release();
  }
}
