package io.github.pulsarfilter.hook.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.pulsarfilter.proto.Action;
import io.github.pulsarfilter.proto.Match;
import io.github.pulsarfilter.proto.Miss;
import io.github.pulsarfilter.proto.RuleStatus;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class ConsumerRulesTest {
  /** The daemon's tests read the same file. */
  @TestFactory
  Stream<DynamicTest> decisionVectors() throws IOException {
    JsonNode vectors =
        new ObjectMapper().readTree(new File("../internal/subscription/testdata/decisions.json"));
    return each(vectors)
        .map(vector -> dynamicTest(vector.get("name").asText(), () -> check(vector)));
  }

  private static void check(JsonNode vector) {
    ConsumerRules offer =
        new ConsumerRules(
            party(vector.get("subscription")),
            party(vector.get("consumer")),
            each(vector.path("rivals")).map(ConsumerRulesTest::party).toList());
    long[] pending = vector.has("pending") ? bitmap(vector.get("pending")) : null;
    Answer answer = answer(vector.get("answer"));
    long now = vector.path("now").asLong();
    assertEquals(
        action(vector.get("action")), offer.actionFor(offer.outcome(answer, now, pending)));
    if (answer.isJudged()) {
      BitSet dropped =
          Bits.without(Bits.pending(pending, answer.size), BitSet.valueOf(answer.absent));
      dropped.and(Bits.below(answer.size));
      dropped.andNot(Bits.either(offer.matches(answer, now), offer.left(answer, now)));
      assertEquals(BitSet.valueOf(bitmap(vector.path("drop"))), dropped);
    }
  }

  private static Answer answer(JsonNode node) {
    var message =
        io.github.pulsarfilter.proto.Answer.newBuilder()
            .setSize(node.get("size").asInt())
            .setUnreadable(node.has("unreadable") ? "unreadable" : "")
            .setLaterChunk(node.path("laterChunk").asBoolean())
            .addAllAbsent(words(node.path("absent")))
            .addAllExpiresAtUnixMs(each(node.path("expiresAt")).map(JsonNode::asLong).toList());
    for (JsonNode match : node.path("matches")) {
      // In reverse, since the daemon promises no order.
      message.addMatches(
          0,
          Match.newBuilder()
              .setRule(match.get("rule").asLong())
              .addAllSelected(words(match.path("selected")))
              .addAllUndecided(words(match.path("undecided"))));
    }
    return Answer.of(message.build());
  }

  private static RuleStatus party(JsonNode node) {
    return RuleStatus.newBuilder()
        .setId(node.path("rule").asLong())
        .setSelectsAll(node.path("selectsAll").asBoolean())
        .setAppliesTtl(node.path("appliesTTL").asBoolean())
        .setOnMiss(Miss.valueOf("MISS_" + constant(node.path("onMiss").asText("leave"))))
        .setOnLeave(action(node.path("onLeave")))
        .setOnMixed(action(node.path("onMixed")))
        .build();
  }

  private static Action action(JsonNode node) {
    return Action.valueOf("ACTION_" + constant(node.asText("accept")));
  }

  private static String constant(String camelCase) {
    return camelCase.replaceAll("[A-Z]", "_$0").toUpperCase(Locale.ROOT);
  }

  private static long[] bitmap(JsonNode indexes) {
    BitSet bits = new BitSet();
    indexes.forEach(index -> bits.set(index.asInt()));
    return bits.toLongArray();
  }

  private static List<Long> words(JsonNode indexes) {
    return Arrays.stream(bitmap(indexes)).boxed().toList();
  }

  private static Stream<JsonNode> each(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false);
  }
}
