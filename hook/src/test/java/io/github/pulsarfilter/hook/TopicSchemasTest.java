package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.github.pulsarfilter.hook.TopicSchemas.Known;
import io.github.pulsarfilter.hook.internals.SchemaRegistry.Stored;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TopicSchemasTest {
  @Test
  void onlyJsonIsReadUnderTheLatestOfSeveralVersions() {
    for (String type : List.of("JSON", "AVRO", "PROTOBUF", "PROTOBUF_NATIVE", "INT32")) {
      assertFalse(TopicSchemas.isAmbiguous(new Stored(0, type, new byte[0], Map.of())), type);
      assertEquals(
          !type.equals("JSON"),
          TopicSchemas.isAmbiguous(new Stored(1, type, new byte[0], Map.of())),
          type);
    }
  }

  @Test
  void thatATopicHasNoSchemaIsSoonCheckedAgain() {
    assertEquals(Duration.ofSeconds(5).toNanos(), TopicSchemas.freshNanos(new Known(0, "")));
    assertEquals(Duration.ofMinutes(5).toNanos(), TopicSchemas.freshNanos(new Known(1, "")));
  }
}
