package io.github.pulsarfilter.hook.declarations;

import io.github.pulsarfilter.hook.model.Keys;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The properties of every subscription that two patterns match. internal/app/declare writes these,
 * and its testdata/stored.txt binds the two.
 */
record Declaration(List<String> topic, List<String> subscription, Map<String, String> properties) {

  /** Each line is a URL's query. Throws IllegalArgumentException for one that is no declaration. */
  static List<Declaration> parseAll(String text) {
    return text.lines().filter(line -> !line.isBlank()).map(Declaration::parse).toList();
  }

  private static Declaration parse(String line) {
    Map<String, String> fields = new HashMap<>();
    for (String field : line.split("&")) {
      String[] parts = field.split("=", 2);
      fields.put(decode(parts[0]), parts.length == 2 ? decode(parts[1]) : "");
    }
    String topic = fields.remove("topic");
    String subscription = fields.remove("subscription");
    if (topic == null || subscription == null || !Keys.statesSelector(fields)) {
      throw new IllegalArgumentException("a line lacks its topic, subscription or selector");
    }
    fields.keySet().removeIf(key -> !Keys.isDeclarable(key));
    fields.put(Keys.DECLARED, "true");
    return new Declaration(partsOf(topic), partsOf(subscription), fields);
  }

  private static String decode(String text) {
    return URLDecoder.decode(text, StandardCharsets.UTF_8);
  }

  private static List<String> partsOf(String pattern) {
    return List.of(pattern.split("\\*", -1));
  }

  boolean matches(String topicName, String subscriptionName) {
    return matches(topic, topicName) && matches(subscription, subscriptionName);
  }

  /** The parts are those between a pattern's stars. */
  private static boolean matches(List<String> parts, String name) {
    String first = parts.get(0);
    String last = parts.get(parts.size() - 1);
    if (parts.size() == 1) {
      return name.equals(first);
    } else if (!name.startsWith(first) || !name.endsWith(last)) {
      return false;
    }
    int at = first.length();
    for (String part : parts.subList(1, parts.size() - 1)) {
      int found = name.indexOf(part, at);
      if (found < 0) {
        return false;
      }
      at = found + part.length();
    }
    return at <= name.length() - last.length();
  }
}
