package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.pulsarfilter.proto.Reads;
import io.github.pulsarfilter.proto.RuleStatus;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.List;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.protocol.Commands;
import org.junit.jupiter.api.Test;

class PayloadNeedsTest {
  private static final RuleStatus NAMES_FIELDS =
      RuleStatus.newBuilder().addPayloadFields("città").addPayloadFields("n").build();
  private static final RuleStatus OF_AN_OLD_DAEMON =
      RuleStatus.newBuilder()
          .setReads(
              Reads.newBuilder()
                  .addAllProperties(
                      List.of("JMSExpiration", "città", "città_jsmtype", "n", "n_jsmtype")))
          .build();

  private static MessageMetadata withSchema(String... properties) {
    MessageMetadata metadata =
        new MessageMetadata().setProducerName("p").setSequenceId(1).setPublishTime(1);
    for (String name : properties) {
      metadata.addProperty().setKey(name).setValue("");
    }
    return metadata.setSchemaVersion(new byte[8]);
  }

  private static boolean mayRead(PayloadNeeds needs, MessageMetadata metadata) {
    return needs.mayReadUnderSchema(frameOf(metadata));
  }

  private static EntryFrame frameOf(MessageMetadata metadata) {
    ByteBuf entry =
        Commands.serializeMetadataAndPayload(
            Commands.ChecksumType.None, metadata, Unpooled.EMPTY_BUFFER);
    try {
      return EntryFrame.of(entry);
    } finally {
      entry.release();
    }
  }

  @Test
  void onlyASchemaAndAMissingPropertyLeadToThePayload() {
    for (PayloadNeeds needs :
        List.of(
            new PayloadNeeds(List.of(NAMES_FIELDS), true),
            new PayloadNeeds(List.of(OF_AN_OLD_DAEMON), false))) {
      assertTrue(mayRead(needs, withSchema("n", "n")));
      assertTrue(mayRead(needs, withSchema("città", "n").setNumMessagesInBatch(2)));
      assertFalse(mayRead(needs, withSchema("città", "n")));
      assertFalse(mayRead(needs, withSchema().clearSchemaVersion()));
      assertFalse(mayRead(needs, withSchema().setSchemaVersion(new byte[0])));
    }
  }

  @Test
  void aBatchOfOneThatNamesNoVersionCountsAsASingleMessage() {
    PayloadNeeds needs = new PayloadNeeds(List.of(NAMES_FIELDS), true);
    MessageMetadata unnamed = withSchema().clearSchemaVersion();
    assertTrue(needs.mayReadUnderUnnamedSchema(frameOf(unnamed)));
    assertTrue(needs.mayReadUnderUnnamedSchema(frameOf(unnamed.setNumMessagesInBatch(1))));
    assertFalse(needs.mayReadUnderUnnamedSchema(frameOf(unnamed.setNumMessagesInBatch(2))));
  }

  @Test
  void anOldDaemonsRuleThatNamesNothingMayReadAnything() {
    List<RuleStatus> silent = List.of(RuleStatus.getDefaultInstance());
    assertTrue(mayRead(new PayloadNeeds(silent, false), withSchema("n")));
    assertFalse(mayRead(new PayloadNeeds(silent, true), withSchema("n")));
  }
}
