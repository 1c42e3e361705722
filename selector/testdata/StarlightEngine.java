import com.datastax.oss.pulsar.jms.selectors.SelectorSupport;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.activemq.selector.SelectorParser;

/**
 * Prints Starlight's answer to each line of its input. A line is a selector, and then each
 * property's name, type and value, all in hex and set apart by commas.
 */
public final class StarlightEngine {
  public static void main(String[] args) throws Exception {
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    var answers = new StringBuilder();
    for (String line; (line = lines.readLine()) != null; ) {
      String[] fields = line.split(",", -1);
      for (int i = 0; i < fields.length; i++) {
        fields[i] = new String(HexFormat.of().parseHex(fields[i]), StandardCharsets.UTF_8);
      }
      answers.append(answer(fields)).append('\n');
    }
    System.out.print(answers);
  }

  private static String answer(String[] fields) {
    SelectorSupport selector;
    try {
      SelectorParser.clearCache(); // it mixes up a selector and its twin with the prefix
      selector = SelectorSupport.build(fields[0], true);
    } catch (Exception refused) {
      return "error";
    }
    Map<String, Object> properties = new HashMap<>();
    for (int i = 1; i < fields.length; i += 3) {
      properties.put(fields[i], typed(fields[i + 1], fields[i + 2]));
    }
    try {
      return String.valueOf(selector.matches(properties::get));
    } catch (Exception thrown) {
      return "exception";
    }
  }

  private static Object typed(String type, String text) {
    return switch (type) {
      case "boolean" -> Boolean.valueOf(text);
      case "byte" -> Byte.valueOf(text);
      case "short" -> Short.valueOf(text);
      case "int" -> Integer.valueOf(text);
      case "long" -> Long.valueOf(text);
      case "float" -> Float.valueOf(text);
      case "double" -> Double.valueOf(text);
      default -> text;
    };
  }
}
