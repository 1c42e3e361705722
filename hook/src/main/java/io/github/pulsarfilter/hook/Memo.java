package io.github.pulsarfilter.hook;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import io.github.pulsarfilter.proto.RuleStatus;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Remembers answers for single messages, by everything that one set of rules reads of them. */
final class Memo {
  private static final int PROPERTY = 4 << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED;
  private static final int PROPERTY_NAME = 1 << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED;
  private static final int PROPERTY_VALUE = 2 << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED;
  private static final int SCHEMA_VERSION_FIELD = 16;

  private final Set<String> names = new HashSet<>(); // UTF-8, a byte to a char
  private final BitSet fields = new BitSet();
  private final Map<String, Answer> answers = new ConcurrentHashMap<>();
  private final CacheBudget.Share budget;

  Memo(List<RuleStatus> rules, CacheBudget.Share budget) {
    this.budget = budget;
    fields.set(SCHEMA_VERSION_FIELD);
    for (RuleStatus rule : rules) {
      for (String name : rule.getReads().getPropertiesList()) {
        names.add(new String(name.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1));
      }
      rule.getReads().getMetadataFieldsList().forEach(fields::set);
    }
  }

  /**
   * Returns the stored bytes of all that the rules read, or null if the answer must be asked for.
   */
  String keyOf(EntryFrame frame) {
    if (frame == null || frame.isBatched() || frame.isChunk()) {
      return null;
    }
    byte[] metadata = frame.metadata();
    ByteArrayOutputStream key = new ByteArrayOutputStream();
    CodedInputStream in = CodedInputStream.newInstance(metadata);
    try {
      while (!in.isAtEnd()) {
        int start = in.getTotalBytesRead();
        int tag = in.readTag();
        boolean isRead;
        if (tag == PROPERTY) {
          isRead = names.contains(readPropertyName(in, metadata));
        } else {
          in.skipField(tag);
          isRead = fields.get(WireFormat.getTagFieldNumber(tag));
        }
        if (isRead) {
          key.write(metadata, start, in.getTotalBytesRead() - start);
        }
      }
    } catch (IOException e) {
      return null;
    }
    return key.toString(StandardCharsets.ISO_8859_1);
  }

  private static String readPropertyName(CodedInputStream in, byte[] metadata) throws IOException {
    long end = (long) in.readRawVarint32() + in.getTotalBytesRead();
    int nameLength = skipBytesField(in, PROPERTY_NAME);
    int nameStart = in.getTotalBytesRead() - nameLength;
    skipBytesField(in, PROPERTY_VALUE);
    if (in.getTotalBytesRead() != end) {
      throw new IOException("a property holds more than a name and a value");
    }
    return new String(metadata, nameStart, nameLength, StandardCharsets.ISO_8859_1);
  }

  private static int skipBytesField(CodedInputStream in, int tag) throws IOException {
    in.readTag();
    in.checkLastTagWas(tag);
    int length = in.readRawVarint32();
    in.skipRawBytes(length);
    return length;
  }

  Answer get(String key) {
    return answers.get(key);
  }

  void put(String key, Answer answer) {
    if (answer.isJudged() && answers.putIfAbsent(key, answer) == null) {
      Map<String, Answer> home = answers; // so that the budget does not keep the names alive
      budget.add(key.length() + answer.bytes(), () -> home.remove(key));
    }
  }
}
