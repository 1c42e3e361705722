package clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.ConsumerBuilder;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.SubscriptionType;
import org.apache.pulsar.client.api.transaction.Transaction;

/** An ordinary consumer, which follows the commands that ../plain_clients_test.go describes. */
public final class PlainConsumer {
  private PlainConsumer() {}

  public static void main(String[] args) throws IOException {
    PrintStream replies = System.out;
    System.setOut(System.err); // the library may log there
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try (PulsarClient client =
        PulsarClient.builder()
            .serviceUrl(args[0])
            .enableTransaction(Boolean.getBoolean("transactions"))
            .build()) {
      Consumer<byte[]> consumer = null;
      Transaction held = null;
      for (String line = commands.readLine(); line != null; line = commands.readLine()) {
        String[] words = line.split(" ");
        switch (words[0]) {
          case "subscribe" -> {
            consumer = subscribe(client, words[1], words[2], words[3], words[4]);
            replies.println();
          }
          case "take" -> replies.println(take(consumer, Integer.parseInt(words[1]), null));
          case "describe" -> replies.println(describe(consumer, Integer.parseInt(words[1])));
          case "send" -> {
            Transaction transaction = client.newTransaction().build().join();
            send(
                client,
                words[1],
                transaction,
                Integer.parseInt(words[3]),
                Integer.parseInt(words[4]));
            (words[2].equals("commit") ? transaction.commit() : transaction.abort()).join();
            replies.println();
          }
          case "commit", "abort" -> {
            Transaction transaction = client.newTransaction().build().join();
            String payloads = take(consumer, Integer.parseInt(words[1]), transaction);
            (words[0].equals("commit") ? transaction.commit() : transaction.abort()).join();
            replies.println(payloads);
          }
          case "hold" -> {
            held = client.newTransaction().build().join();
            Message<byte[]> message = consumer.receive();
            consumer.acknowledgeAsync(message.getMessageId(), held).join();
            consumer.close();
            replies.println(new String(message.getData(), UTF_8));
          }
          case "release" -> {
            held.abort().join();
            replies.println();
          }
          default -> throw new IllegalArgumentException("unknown command: " + line);
        }
      }
    }
  }

  private static Consumer<byte[]> subscribe(
      PulsarClient client, String topic, String name, String type, String options)
      throws IOException {
    ConsumerBuilder<byte[]> builder =
        client
            .newConsumer()
            .topic(topic)
            .subscriptionName(name)
            .subscriptionType(SubscriptionType.valueOf(type));
    if (options.equals("declared")) {
      builder.enableBatchIndexAcknowledgment(true).property("filterd.batchIndexAck", "true");
    } else if (options.equals("whole-acks")) {
      builder.enableBatchIndexAcknowledgment(false);
    }
    return builder.subscribe();
  }

  private static void send(
      PulsarClient client, String topic, Transaction transaction, int first, int count)
      throws IOException {
    try (Producer<byte[]> producer =
        client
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

  private static String describe(Consumer<byte[]> consumer, int count) throws IOException {
    StringJoiner descriptions = new StringJoiner("\t");
    for (int i = 0; i < count; i++) {
      Message<byte[]> message = consumer.receive();
      descriptions.add(
          Arrays.asList(
                  message.getMessageId(),
                  new TreeMap<>(message.getProperties()),
                  message.getKey(),
                  Arrays.toString(message.getSchemaVersion()),
                  message.getIndex(),
                  message.getSequenceId(),
                  message.getEventTime(),
                  message.getPublishTime(),
                  new String(message.getData(), UTF_8))
              .toString());
      consumer.acknowledge(message);
    }
    return descriptions.toString();
  }

  private static String take(Consumer<byte[]> consumer, int count, Transaction transaction)
      throws IOException {
    StringJoiner payloads = new StringJoiner(" ");
    for (int i = 0; i < count; i++) {
      Message<byte[]> message = consumer.receive();
      payloads.add(new String(message.getData(), UTF_8));
      if (transaction == null) {
        consumer.acknowledge(message);
      } else {
        consumer.acknowledgeAsync(message.getMessageId(), transaction); // its end waits for these
      }
    }
    return payloads.toString();
  }
}
