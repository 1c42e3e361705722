package clients;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.schema.SchemaDefinition;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;

/** An ordinary producer, which follows the commands that ../payload_producers_test.go describes. */
public final class SchemaProducer {
  private static final int SINGLES = 8;
  private static final long EPOCH = 1_700_000_000_000L;

  public enum Unit {
    CELSIUS,
    KELVIN
  }

  public static final class Engine {
    public double temp;
  }

  public static final class Part {
    public String name;
  }

  /** The time is an Instant for Avro, which makes a logical type of it. */
  public static class Reading {
    public Engine engine = new Engine();
    public Unit unit;
    public String note;
    public List<Part> parts = new ArrayList<>();
    public Map<String, String> tags;
  }

  public static final class AvroReading extends Reading {
    public Instant at;
  }

  public static final class JsonReading extends Reading {
    public long at;
  }

  private final PulsarClient client;
  private final String topic;

  private SchemaProducer(PulsarClient client, String topic) {
    this.client = client;
    this.topic = topic;
  }

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err); // the library may log there
    try (PulsarClient client = PulsarClient.builder().serviceUrl(args[0]).build()) {
      BufferedReader in =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        String[] words = line.split(" ");
        new SchemaProducer(client, words[0]).publish(words[1], words[2]);
        replies.println();
      }
    }
  }

  private void publish(String kind, String descriptors) throws PulsarClientException {
    Schema<AvroReading> avro =
        Schema.AVRO(
            SchemaDefinition.<AvroReading>builder()
                .withPojo(AvroReading.class)
                .withJSR310ConversionEnabled(true)
                .build());
    switch (kind) {
      case "json" -> send(Schema.JSON(JsonReading.class), SchemaProducer::json);
      case "avro" -> send(avro, SchemaProducer::avro);
      case "protobuf" -> send(Schema.PROTOBUF(Readings.Reading.class), SchemaProducer::protobuf);
      case "supplied" ->
          send(
              Schema.PROTOBUF(
                  SchemaDefinition.<Readings.Reading>builder()
                      .withPojo(Readings.Reading.class)
                      .addProperty("filterd.descriptorSet", descriptors)
                      .build()),
              SchemaProducer::protobuf);
      case "native" ->
          send(Schema.PROTOBUF_NATIVE(Readings.Reading.class), SchemaProducer::protobuf);
      case "inline" ->
          send(
              Schema.KeyValue(Schema.STRING, avro, KeyValueEncodingType.INLINE),
              n -> new KeyValue<>("k" + n, avro(n)));
      case "separated" ->
          send(
              Schema.KeyValue(Schema.STRING, avro, KeyValueEncodingType.SEPARATED),
              n -> new KeyValue<>("k" + n, avro(n)));
      case "string" -> send(Schema.STRING, n -> "v" + n);
      case "int32" -> send(Schema.INT32, n -> 10 * n);
      case "double" -> send(Schema.DOUBLE, n -> 10.0 * n);
      default -> throw new IllegalArgumentException(kind);
    }
  }

  private <T> void send(Schema<T> schema, IntFunction<T> value) throws PulsarClientException {
    for (int first : new int[] {0, SINGLES}) {
      try (Producer<T> producer =
          client
              .newProducer(schema)
              .topic(topic)
              .compressionType(CompressionType.LZ4)
              .enableBatching(first > 0)
              .batchingMaxPublishDelay(1, TimeUnit.HOURS)
              .create()) {
        List<CompletableFuture<?>> sent = new ArrayList<>();
        for (int n = first; n < first + SINGLES; n++) {
          sent.add(producer.newMessage().value(value.apply(n)).property("n", "" + n).sendAsync());
        }
        producer.flush();
        sent.forEach(CompletableFuture::join);
      }
    }
  }

  private static <R extends Reading> R fill(R reading, int n) {
    reading.engine.temp = 10 * n;
    reading.unit = Unit.values()[n % 2];
    reading.note = n % 4 == 0 ? null : "note";
    reading.tags = Map.of("site", "s" + n % 3);
    for (String name : List.of("first", "p" + n % 5)) {
      Part part = new Part();
      part.name = name;
      reading.parts.add(part);
    }
    return reading;
  }

  private static JsonReading json(int n) {
    JsonReading reading = fill(new JsonReading(), n);
    reading.at = EPOCH + n;
    return reading;
  }

  private static AvroReading avro(int n) {
    AvroReading reading = fill(new AvroReading(), n);
    reading.at = Instant.ofEpochMilli(EPOCH + n);
    return reading;
  }

  private static Readings.Reading protobuf(int n) {
    JsonReading from = json(n);
    Readings.Reading.Builder to =
        Readings.Reading.newBuilder()
            .setUnitValue(from.unit.ordinal())
            .setAt(from.at)
            .putAllTags(from.tags);
    to.getEngineBuilder().setTemp(from.engine.temp);
    from.parts.forEach(part -> to.addPartsBuilder().setName(part.name));
    return (from.note != null ? to.setNote(from.note) : to).build();
  }
}
