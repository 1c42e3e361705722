package clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.DeadLetterPolicy;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.SubscriptionType;
import org.apache.pulsar.client.api.transaction.Transaction;

/** Ordinary consumers, which follow the commands that ../exact_programs_test.go describes. */
public final class PlainConsumer {
  /** It has a consumer or a reader. */
  private record Opened(
      PulsarClient client,
      Consumer<byte[]> consumer,
      Reader<byte[]> reader,
      List<Message<byte[]>> received) {
    Message<byte[]> next(int millis) throws IOException {
      return consumer != null
          ? consumer.receive(millis, MILLISECONDS)
          : reader.readNext(millis, MILLISECONDS);
    }
  }

  private final PulsarClient shared;
  private final List<Opened> opened = new ArrayList<>();
  private Transaction held;

  private PlainConsumer(String url) throws IOException {
    shared = connect(url, "");
  }

  public static void main(String[] args) throws IOException {
    PrintStream replies = System.out;
    System.setOut(System.err); // the library may log there
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PlainConsumer program = new PlainConsumer(args[0]);
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      try {
        replies.println(program.follow(line.split(" ")));
      } catch (IOException | CompletionException e) {
        replies.println("error: " + e.toString().replace('\n', ' '));
      }
    }
    System.exit(0); // the threads of open clients would keep it running
  }

  private static PulsarClient connect(String url, String trustFile) throws IOException {
    return PulsarClient.builder()
        .serviceUrl(url)
        .tlsTrustCertsFilePath(trustFile)
        .maxBackoffInterval(500, MILLISECONDS)
        .enableTransaction(Boolean.getBoolean("transactions"))
        .build();
  }

  private String follow(String[] words) throws IOException {
    switch (words[0]) {
      case "open" -> {
        opened.add(open(parse(words[1])));
        return String.valueOf(opened.size() - 1);
      }
      case "poll" -> {
        return poll(opened.get(Integer.parseInt(words[1])), Integer.parseInt(words[2]));
      }
      case "read-all" -> {
        Reader<byte[]> reader = opened.get(Integer.parseInt(words[1])).reader;
        StringJoiner payloads = new StringJoiner(" ");
        while (reader.hasMessageAvailable()) {
          payloads.add(new String(reader.readNext().getData(), UTF_8));
        }
        return payloads.toString();
      }
      case "send" -> {
        Transaction transaction = shared.newTransaction().build().join();
        send(words[1], transaction, Integer.parseInt(words[3]), Integer.parseInt(words[4]));
        (words[2].equals("commit") ? transaction.commit() : transaction.abort()).join();
      }
      case "hold" -> {
        held = shared.newTransaction().build().join();
        try (Consumer<byte[]> consumer = opened.get(opened.size() - 1).consumer) {
          Message<byte[]> message = consumer.receive();
          consumer.acknowledgeAsync(message.getMessageId(), held).join();
          return new String(message.getData(), UTF_8);
        }
      }
      case "release" -> held.abort().join();
      default ->
          act(
              words[0],
              opened.get(Integer.parseInt(words[1])),
              Arrays.asList(words).subList(2, words.length));
    }
    return "";
  }

  private static Map<String, String> parse(String query) {
    Map<String, String> options = new HashMap<>();
    for (String pair : query.split("&")) {
      String[] parts = pair.split("=");
      options.put(parts[0], URLDecoder.decode(parts[1], UTF_8));
    }
    return options;
  }

  private Opened open(Map<String, String> options) throws IOException {
    PulsarClient client =
        options.containsKey("url")
            ? connect(options.get("url"), options.getOrDefault("trustFile", ""))
            : shared;
    if (options.get("kind").endsWith("Reader")) {
      var builder =
          client.newReader().topic(options.get("topic")).startMessageId(MessageId.earliest);
      if (options.get("kind").equals("NamedReader")) {
        builder.subscriptionName(options.get("subscription"));
      }
      return new Opened(client, null, builder.create(), new ArrayList<>());
    }
    ConsumerBuilder<byte[]> builder =
        client
            .newConsumer()
            .topic(options.get("topic"))
            .subscriptionName(options.get("subscription"))
            .subscriptionType(SubscriptionType.valueOf(options.get("kind")))
            .negativeAckRedeliveryDelay(10, MILLISECONDS)
            .enableRetry(options.containsKey("retries"));
    options.forEach(
        (key, value) -> {
          switch (key) {
            case "batchIndexAck" -> builder.enableBatchIndexAcknowledgment(Boolean.valueOf(value));
            case "ackTimeoutMillis" ->
                builder
                    .ackTimeout(Long.parseLong(value), MILLISECONDS)
                    .ackTimeoutTickTime(200, MILLISECONDS);
            case "deadLetterTopic" ->
                builder.deadLetterPolicy(
                    DeadLetterPolicy.builder().maxRedeliverCount(1).deadLetterTopic(value).build());
            default -> {
              if (key.contains(".")) {
                builder.property(key, value);
              }
            }
          }
        });
    return new Opened(client, builder.subscribe(), null, new ArrayList<>());
  }

  private static String poll(Opened from, int most) throws IOException {
    StringJoiner deliveries = new StringJoiner("\t");
    Message<byte[]> message;
    for (int i = 0; i < most && (message = from.next(i == 0 ? 10 : 1)) != null; i++) {
      from.received.add(message);
      deliveries.add(
          Base64.getEncoder().encodeToString(message.getMessageId().toByteArray())
              + " "
              + new String(message.getData(), UTF_8)
              + " "
              + Arrays.asList(
                  new TreeMap<>(message.getProperties()),
                  message.getKey(),
                  Arrays.toString(message.getSchemaVersion()),
                  message.getIndex(),
                  message.getSequenceId(),
                  message.getEventTime(),
                  message.getPublishTime()));
    }
    return deliveries.toString();
  }

  private void act(String action, Opened on, List<String> arguments) throws IOException {
    Consumer<byte[]> consumer = on.consumer;
    switch (action) {
      case "close" -> {
        (consumer != null ? consumer : on.reader).close();
        if (on.client != shared) {
          on.client.closeAsync();
        }
      }
      case "pause" -> consumer.pause();
      case "connected" -> {
        if (!consumer.isConnected()) {
          throw new IOException("the consumer is not connected");
        }
      }
      case "seek" ->
          consumer.seek(MessageId.fromByteArray(Base64.getDecoder().decode(arguments.get(0))));
      case "seek-time" -> {
        if (on.reader != null) {
          on.reader.seek(Long.parseLong(arguments.get(0)));
        } else {
          consumer.seek(Long.parseLong(arguments.get(0)));
        }
      }
      default -> {
        List<Message<byte[]>> messages =
            arguments.stream().map(place -> on.received.get(Integer.parseInt(place))).toList();
        if (action.startsWith("commit") || action.startsWith("abort")) {
          transact(action, on, messages);
        } else {
          settle(action, consumer, messages);
        }
      }
    }
  }

  private static void settle(
      String action, Consumer<byte[]> consumer, List<Message<byte[]>> messages) throws IOException {
    for (Message<byte[]> message : messages) {
      switch (action) {
        case "ack" -> consumer.acknowledge(message);
        case "cumulative" -> consumer.acknowledgeCumulative(message);
        case "nack" -> consumer.negativeAcknowledge(message);
        case "retry" -> consumer.reconsumeLater(message, 1, MILLISECONDS);
        default -> throw new IllegalArgumentException("unknown command: " + action);
      }
    }
  }

  private static void transact(String action, Opened on, List<Message<byte[]>> messages)
      throws IOException {
    Transaction transaction = on.client.newTransaction().build().join();
    for (Message<byte[]> message : messages) { // the transaction's end waits for these
      if (action.endsWith("cumulative")) {
        on.consumer.acknowledgeCumulativeAsync(message.getMessageId(), transaction);
      } else {
        on.consumer.acknowledgeAsync(message.getMessageId(), transaction);
      }
    }
    (action.startsWith("commit") ? transaction.commit() : transaction.abort()).join();
  }

  private void send(String topic, Transaction transaction, int first, int count)
      throws IOException {
    try (Producer<byte[]> producer =
        shared
            .newProducer()
            .topic(topic)
            .batchingMaxMessages(count)
            .batchingMaxPublishDelay(1, TimeUnit.HOURS)
            .create()) {
      // Sends wait, in no order, until the transaction knows the topic. No selector takes this one.
      CompletableFuture<?> opening =
          producer.newMessage(transaction).value(new byte[0]).sendAsync();
      while (!opening.isDone()) {
        producer.flush();
      }
      CompletableFuture<?> last = null;
      for (int number = first; number < first + count; number++) {
        last =
            producer
                .newMessage(transaction)
                .property("region", number % 5 == 0 ? "eu" : "us")
                .value(String.valueOf(number).getBytes(UTF_8))
                .sendAsync();
      }
      last.join();
    }
  }
}
