import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.StringJoiner;
import org.apache.pulsar.client.api.v5.Message;
import org.apache.pulsar.client.api.v5.Producer;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.QueueConsumer;
import org.apache.pulsar.client.api.v5.schema.Schema;

/**
 * Pulsar 5's client of scalable topics, run from source. It answers each of these with a line: open
 * TOPIC SUBSCRIPTION; send FIRST END, of which the odd numbers are in the EU; and receive COUNT.
 */
public final class ScalableClient {
  private ScalableClient() {}

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err); // the library may log there
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PulsarClient client = PulsarClient.builder().serviceUrl(args[0]).build();
    Producer<byte[]> producer = null;
    QueueConsumer<byte[]> consumer = null;
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split(" ");
      StringJoiner reply = new StringJoiner(" ");
      if (words[0].equals("open")) {
        consumer =
            client
                .newQueueConsumer(Schema.bytes())
                .topic(words[1])
                .subscriptionName(words[2])
                .subscribe();
        producer = client.newProducer(Schema.bytes()).topic(words[1]).create();
      } else if (words[0].equals("send")) {
        for (int n = Integer.parseInt(words[1]); n < Integer.parseInt(words[2]); n++) {
          producer
              .newMessage()
              .key("k" + n)
              .property("region", n % 2 == 1 ? "eu" : "us")
              .value(String.valueOf(n).getBytes(UTF_8))
              .send();
        }
      } else {
        for (int left = Integer.parseInt(words[1]); left > 0; left--) {
          Message<byte[]> message = consumer.receive();
          reply.add(new String(message.data(), UTF_8));
          consumer.acknowledge(message.id());
        }
      }
      replies.println(reply);
    }
  }
}
