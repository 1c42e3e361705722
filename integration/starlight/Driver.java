package starlight;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.datastax.oss.pulsar.jms.PulsarConnectionFactory;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.jms.CompletionListener;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.Topic;

/**
 * Runs Starlight's client for ../interop_driver_test.go. Each line of input is a command in JSON,
 * and gets a line in reply. It ends with its input.
 */
public final class Driver {
  /** A destination is "queue NAME" or "topic NAME". Sessions and consumers go by number. */
  static final class Command {
    public String action;
    public Map<String, Object> config;
    public int session;
    public int consumer;
    public String destination;
    public String selector;
    public String durable;
    public boolean noLocal;
    public List<Description> messages;
    public boolean async;
    public boolean nonPersistent;
    public boolean noTimestamp;
    public int priority = Message.DEFAULT_PRIORITY;
    public long timeToLiveMillis;
    public long delayMillis;
    public int count;
    public long waitMillis;
  }

  private record Link(PulsarConnectionFactory factory, Connection connection, Session session) {}

  private record Receiver(MessageConsumer consumer, List<Message> arrived) {}

  private final List<Link> links = new ArrayList<>();
  private final List<Receiver> receivers = new ArrayList<>();
  private final Map<String, Destination> temporaries = new HashMap<>();

  private Driver() {}

  public static void main(String[] args) throws IOException {
    PrintStream replies = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err); // the library may log there
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    ObjectMapper json = new ObjectMapper();
    Driver driver = new Driver();
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      Map<String, Object> reply;
      try {
        reply = Map.of("result", driver.run(json.readValue(line, Command.class)));
      } catch (IOException | JMSException | RuntimeException failure) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        reply = Map.of("error", trace.toString());
      }
      replies.println(json.writeValueAsString(reply));
    }
    System.exit(0);
  }

  private Object run(Command command) throws JMSException {
    if (command.action.equals("connect")) {
      return connect(command.config);
    }
    Link link = links.get(command.session);
    return switch (command.action) {
      case "send" -> send(link.session(), command);
      case "subscribe" -> subscribe(link.session(), command);
      case "receive" -> receive(receivers.get(command.consumer), command);
      case "temporaryQueue" -> temporaryQueue(link.session());
      case "close" -> close(link);
      default -> throw new IllegalArgumentException("no action " + command.action);
    };
  }

  private int connect(Map<String, Object> config) throws JMSException {
    PulsarConnectionFactory factory = new PulsarConnectionFactory(config);
    Connection connection = factory.createConnection();
    connection.start();
    links.add(new Link(factory, connection, connection.createSession(Session.AUTO_ACKNOWLEDGE)));
    return links.size() - 1;
  }

  private static boolean close(Link link) throws JMSException {
    link.connection().close();
    new Thread(link.factory()::close).start(); // it waits two seconds for its threads
    return true;
  }

  Destination destination(Session session, String spelt) throws JMSException {
    if (temporaries.containsKey(spelt)) {
      return temporaries.get(spelt);
    }
    String[] words = spelt.split(" ", 2);
    return words[0].equals("queue") ? session.createQueue(words[1]) : session.createTopic(words[1]);
  }

  private String temporaryQueue(Session session) throws JMSException {
    Destination queue = session.createTemporaryQueue();
    temporaries.put(Description.nameOf(queue), queue);
    return Description.nameOf(queue);
  }

  /** Returns the headers that sending gave each message. */
  private List<Description> send(Session session, Command command) throws JMSException {
    int mode = command.nonPersistent ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT;
    List<Description> sent = new ArrayList<>();
    try (MessageProducer producer =
        session.createProducer(destination(session, command.destination))) {
      producer.setDisableMessageTimestamp(command.noTimestamp);
      producer.setDeliveryDelay(command.delayMillis);
      List<Outcome> outcomes = new ArrayList<>();
      for (Description description : command.messages) {
        Message message = description.build(session, this);
        Outcome outcome = new Outcome();
        outcomes.add(outcome);
        if (command.async) {
          producer.send(message, mode, command.priority, command.timeToLiveMillis, outcome);
        } else {
          producer.send(message, mode, command.priority, command.timeToLiveMillis);
          outcome.complete(message);
        }
      }
      for (Outcome outcome : outcomes) {
        sent.add(Description.ofHeaders(outcome.join()));
      }
    }
    return sent;
  }

  private static final class Outcome extends CompletableFuture<Message>
      implements CompletionListener {
    @Override
    public void onCompletion(Message message) {
      complete(message);
    }

    @Override
    public void onException(Message message, Exception failure) {
      completeExceptionally(failure);
    }
  }

  private int subscribe(Session session, Command command) throws JMSException {
    Destination destination = destination(session, command.destination);
    MessageConsumer consumer =
        command.durable == null
            ? session.createConsumer(destination, command.selector, command.noLocal)
            : session.createDurableConsumer(
                (Topic) destination, command.durable, command.selector, command.noLocal);
    Receiver receiver = new Receiver(consumer, new ArrayList<>());
    Message early = consumer.receiveNoWait(); // a queue's consumer attaches only now
    if (early != null) {
      receiver.arrived().add(early);
    }
    receivers.add(receiver);
    return receivers.size() - 1;
  }

  /** Returns fewer than were asked for if one takes too long. */
  private static List<Description> receive(Receiver receiver, Command command) throws JMSException {
    List<Description> received = new ArrayList<>();
    while (received.size() < command.count) {
      Message message =
          receiver.arrived().isEmpty()
              ? receiver.consumer().receive(command.waitMillis)
              : receiver.arrived().remove(0);
      if (message == null) {
        break;
      }
      received.add(Description.of(message));
    }
    return received;
  }
}
