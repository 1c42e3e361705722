package starlight;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DayOfWeek;
import java.util.Collections;
import java.util.Date;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.GZIPOutputStream;

/** Writes the test data of internal/javaio to a folder, with the JDK's own writers. */
public final class BodyVectors {
  private static final String AWKWARD_TEXT = "a\0\u00e9\u20ac\ud83d\ude00";

  private static final Object[] EVERY_TYPE = {
    null,
    true,
    false,
    Byte.MIN_VALUE,
    Short.MIN_VALUE,
    Integer.MIN_VALUE,
    7,
    Long.MAX_VALUE,
    1.5f,
    -2.5e-300,
    '\u20ac',
    "",
    AWKWARD_TEXT,
    new byte[0],
    new byte[] {1, -1}
  };

  private BodyVectors() {}

  public static void main(String[] args) throws IOException {
    Map<String, Object> everyType = new TreeMap<>();
    for (Object value : EVERY_TYPE) {
      everyType.put(String.format("k%02d", everyType.size()), value);
    }
    Map<String, Object> longOnes =
        Map.of(
            "k".repeat(300), "s".repeat(65535), "\u20ac".repeat(1000), AWKWARD_TEXT.repeat(5000));
    byte[] shared = {1};
    Map<String, Object> repeats =
        Map.of("a", "v", "b", "v", "c", 7, "d", 7, "e", shared, "f", shared);
    Map<String, byte[]> vectors =
        Map.ofEntries(
            Map.entry("stream", stream()),
            Map.entry("map", map(everyType, false)),
            Map.entry("map-empty", map(Collections.emptyMap(), false)),
            Map.entry("map-long", map(longOnes, false)),
            Map.entry("map-shared", map(repeats, true)),
            Map.entry("map-half-pair", map(Map.of("k", "a\ud83dz"), false)),
            Map.entry("map-date", map(Map.of("k", new Date(0)), false)),
            Map.entry("map-decimal", map(Map.of("k", BigDecimal.ONE), false)),
            Map.entry("map-enum", map(Map.of("k", DayOfWeek.MONDAY), false)),
            Map.entry("map-ints", map(Map.of("k", new int[] {1}), false)));
    for (Map.Entry<String, byte[]> vector : vectors.entrySet()) {
      Path file = Path.of(args[0], vector.getKey() + ".gz");
      try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(file))) {
        out.write(vector.getValue());
      }
    }
  }

  private static byte[] map(Map<String, Object> values, boolean share) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeInt(values.size());
      for (String key : new TreeMap<>(values).keySet()) {
        out.writeUTF(key);
        if (share) {
          out.writeObject(values.get(key));
        } else {
          out.writeUnshared(values.get(key));
        }
      }
    }
    return bytes.toByteArray();
  }

  private static byte[] stream() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    for (Object value : EVERY_TYPE) {
      if (value instanceof Boolean v) {
        tagged(out, 1).writeBoolean(v);
      } else if (value instanceof String v) {
        tagged(out, 2).writeUTF(v);
      } else if (value instanceof Integer v) {
        tagged(out, 3).writeInt(v);
      } else if (value instanceof Short v) {
        tagged(out, 4).writeShort(v);
      } else if (value instanceof Long v) {
        tagged(out, 5).writeLong(v);
      } else if (value instanceof Float v) {
        tagged(out, 6).writeFloat(v);
      } else if (value instanceof Double v) {
        tagged(out, 7).writeDouble(v);
      } else if (value instanceof Byte v) {
        tagged(out, 8).writeByte(v);
      } else if (value instanceof Character v) {
        tagged(out, 9).writeChar(v);
      } else if (value instanceof byte[] v) {
        tagged(out, 10).writeInt(v.length);
        out.write(v);
      } else {
        tagged(out, 11);
      }
    }
    return bytes.toByteArray();
  }

  private static DataOutputStream tagged(DataOutputStream out, int tag) throws IOException {
    out.writeByte(tag);
    return out;
  }
}
