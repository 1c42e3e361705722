package starlight;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageEOFException;
import javax.jms.ObjectMessage;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import javax.jms.Topic;

/** A message as the JMS API shows it. It is javaMessage in ../interop_driver_test.go. */
final class Description {
  public String bodyType;
  public List<String> values = new ArrayList<>();
  public Map<String, String> entries = new HashMap<>();
  public Map<String, String> properties = new HashMap<>();
  public byte[] correlationId;
  public String type;
  public String replyTo;
  public String id;
  public int priority;
  public int deliveryMode;
  public long timestamp;
  public long expiration;
  public long deliveryTime;
  public boolean redelivered;

  /** Makes the message, leaving to the producer the headers that JMS leaves to it. */
  Message build(Session session, Driver driver) throws JMSException {
    Message message = withBody(session);
    for (Map.Entry<String, String> property : properties.entrySet()) {
      message.setObjectProperty(property.getKey(), Values.parse(property.getValue()));
    }
    if (correlationId != null) {
      message.setJMSCorrelationIDAsBytes(correlationId);
    }
    if (replyTo != null) {
      message.setJMSReplyTo(driver.destination(session, replyTo));
    }
    message.setJMSType(type);
    return message;
  }

  private Message withBody(Session session) throws JMSException {
    Object first = values.isEmpty() ? null : Values.parse(values.get(0));
    switch (bodyType) {
      case "text":
        return session.createTextMessage((String) first);
      case "bytes":
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes((byte[]) first);
        return bytes;
      case "map":
        MapMessage map = session.createMapMessage();
        for (Map.Entry<String, String> entry : entries.entrySet()) {
          map.setObject(entry.getKey(), Values.parse(entry.getValue()));
        }
        return map;
      case "stream":
        StreamMessage stream = session.createStreamMessage();
        for (String value : values) {
          stream.writeObject(Values.parse(value));
        }
        return stream;
      case "object":
        return session.createObjectMessage(first == null ? null : new BigDecimal((String) first));
      case "header":
        return session.createMessage();
      default:
        throw new IllegalArgumentException("no body type " + bodyType);
    }
  }

  static Description ofHeaders(Message message) throws JMSException {
    Description description = new Description();
    for (Enumeration<?> names = message.getPropertyNames(); names.hasMoreElements(); ) {
      String name = (String) names.nextElement();
      description.properties.put(name, Values.spell(message.getObjectProperty(name)));
    }
    description.correlationId = message.getJMSCorrelationIDAsBytes();
    description.type = message.getJMSType();
    description.replyTo = nameOf(message.getJMSReplyTo());
    description.id = message.getJMSMessageID();
    description.priority = message.getJMSPriority();
    description.deliveryMode = message.getJMSDeliveryMode();
    description.timestamp = message.getJMSTimestamp();
    description.expiration = message.getJMSExpiration();
    description.deliveryTime = message.getJMSDeliveryTime();
    description.redelivered = message.getJMSRedelivered();
    return description;
  }

  static Description of(Message message) throws JMSException {
    Description description = ofHeaders(message);
    description.bodyType = description.readBody(message);
    return description;
  }

  private String readBody(Message message) throws JMSException {
    if (message instanceof TextMessage text) {
      values.add(Values.spell(text.getText()));
      return "text";
    }
    if (message instanceof BytesMessage bytes) {
      byte[] all = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(all);
      values.add(Values.spell(all));
      return "bytes";
    }
    if (message instanceof MapMessage map) {
      for (Enumeration<?> names = map.getMapNames(); names.hasMoreElements(); ) {
        String name = (String) names.nextElement();
        entries.put(name, Values.spell(map.getObject(name)));
      }
      return "map";
    }
    if (message instanceof StreamMessage stream) {
      try {
        while (true) {
          values.add(Values.spell(stream.readObject()));
        }
      } catch (MessageEOFException end) {
        return "stream";
      }
    }
    if (message instanceof ObjectMessage object) {
      BigDecimal number = (BigDecimal) object.getObject();
      values.add(Values.spell(number == null ? null : number.toString()));
      return "object";
    }
    return "header";
  }

  static String nameOf(Destination destination) throws JMSException {
    if (destination instanceof Queue queue) {
      return "queue " + queue.getQueueName();
    }
    return destination instanceof Topic topic ? "topic " + topic.getTopicName() : null;
  }
}
