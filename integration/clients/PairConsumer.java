package clients;

import java.util.StringJoiner;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.schema.GenericRecord;
import org.apache.pulsar.common.schema.KeyValue;

/** Takes a URL, a count and topics, and prints for each topic the keys of so many pairs. */
public final class PairConsumer {
  private PairConsumer() {}

  public static void main(String[] args) throws Exception {
    try (PulsarClient client = PulsarClient.builder().serviceUrl(args[0]).build()) {
      for (int topic = 2; topic < args.length; topic++) {
        Reader<GenericRecord> reader =
            client
                .newReader(Schema.AUTO_CONSUME())
                .topic(args[topic])
                .startMessageId(MessageId.earliest)
                .create();
        StringJoiner keys = new StringJoiner(" ", "keys: ", ".");
        for (int n = 0; n < Integer.parseInt(args[1]); n++) {
          KeyValue<?, ?> pair = (KeyValue<?, ?>) reader.readNext().getValue().getNativeObject();
          keys.add(pair.getKey().toString());
        }
        System.out.println(keys);
      }
    }
  }
}
