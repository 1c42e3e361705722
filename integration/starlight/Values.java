package starlight;

import java.util.HexFormat;

/**
 * Spells a JMS value as "type:text". Floating-point numbers go as their bits, so that no test leans
 * on how either language prints them.
 */
final class Values {
  private Values() {}

  static Object parse(String spelt) {
    String[] parts = spelt.split(":", 2);
    String text = parts[1];
    return switch (parts[0]) {
      case "null" -> null;
      case "String" -> text;
      case "Boolean" -> Boolean.valueOf(text);
      case "Byte" -> Byte.valueOf(text);
      case "Short" -> Short.valueOf(text);
      case "Integer" -> Integer.valueOf(text);
      case "Long" -> Long.valueOf(text);
      case "Float" -> Float.intBitsToFloat(Integer.parseInt(text));
      case "Double" -> Double.longBitsToDouble(Long.parseLong(text));
      case "Character" -> (char) Integer.parseInt(text);
      case "byte[]" -> HexFormat.of().parseHex(text);
      default -> throw new IllegalArgumentException("no type in " + spelt);
    };
  }

  static String spell(Object value) {
    if (value == null) {
      return "null:";
    }
    Object text = value;
    if (value instanceof Float number) {
      text = Float.floatToIntBits(number);
    } else if (value instanceof Double number) {
      text = Double.doubleToLongBits(number);
    } else if (value instanceof Character character) {
      text = (int) character;
    } else if (value instanceof byte[] bytes) {
      text = HexFormat.of().formatHex(bytes);
    }
    return value.getClass().getSimpleName() + ":" + text;
  }
}
