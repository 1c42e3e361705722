package io.github.pulsarfilter.hook.batches;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.github.pulsarfilter.hook.model.Position;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the next broker must know of a subscription whose batches have been repacked. As text it is
 * the two digests, each with its position, then 0 or 1, then any seek's consumer, position, index
 * and size, then a plus sign and any resumers.
 *
 * @param selectors all that decides the subscription's matches
 * @param language all that decides what a consumer's own selector means
 * @param acksParts a consumer has acknowledged part of a batch cumulatively or in a transaction
 * @param seek the last one, or null if none has been to a batch's member
 * @param resumers null if there are none
 */
record RepackRecord(
    Since selectors, Since language, boolean acksParts, Seek seek, Resumers resumers) {
  static final RepackRecord EMPTY =
      new RepackRecord(Since.UNKNOWN, Since.UNKNOWN, false, null, null);

  private static final String POSITION = "(-?\\d{1,19}):(-?\\d{1,19})";
  private static final Pattern TEXT =
      Pattern.compile(
          "(\\w+) %1$s (\\w+) %1$s ([01])(?: (\\w+) %1$s (\\d{1,10}) (\\d{1,10}))?(?: \\+(\\w+) (\\w+))?"
              .formatted(POSITION));

  /**
   * No entry after the position has been repacked under other settings than those of the digest.
   */
  record Since(String digest, Position after) {
    static final Since UNKNOWN = new Since("0", Position.START);

    Since under(String now, Position furthestRepacked) {
      return now.equals(digest) ? this : new Since(now, after.max(furthestRepacked));
    }

    boolean covers(Position position) {
      return after.isBefore(position);
    }
  }

  /**
   * From then on the consumer's library skips the start of that batch, by index. Java, C++ and
   * Python can then acknowledge that batch only cumulatively. Otherwise it waits for the next
   * consumer.
   */
  record Seek(String consumerDigest, Position position, int index, int size) {
    static final Seek ELSEWHERE = new Seek("0", Position.START, 0, 0);
  }

  /**
   * pulsar-client-go consumers that have sought to an id. After each reconnect one skips, and
   * acknowledges, what is up to the id that it had last.
   *
   * @param consumers the digests of the latest, one after another
   * @param selectors the digest of those that followed the last such seek, or one of the constants
   */
  record Resumers(String consumers, String selectors) {
    /** Nothing has been sent since. */
    static final String NOT_YET = "0";

    /** Some batch has been sent since whose form no digest tells. */
    static final String UNTOLD = "1";

    private static final int MAX_CHARACTERS = 8 * 12;

    static Resumers with(Resumers earlier, String name) {
      String all =
          digest(name) + (earlier != null ? earlier.consumers.replace(digest(name), "") : "");
      return new Resumers(all.substring(0, Math.min(all.length(), MAX_CHARACTERS)), NOT_YET);
    }

    Resumers under(String now) {
      return selectors.equals(NOT_YET) ? new Resumers(consumers, now) : this;
    }
  }

  static String digest(Object value) {
    return Hashing.sha256().hashString(String.valueOf(value), UTF_8).toString().substring(0, 12);
  }

  /** An administrator can set the text too. One that cannot be read vouches for nothing. */
  static RepackRecord parse(String text) {
    Matcher m = TEXT.matcher(text);
    try {
      return m.matches() ? read(m) : EMPTY;
    } catch (NumberFormatException tooLarge) {
      return EMPTY;
    }
  }

  private static RepackRecord read(Matcher m) {
    return new RepackRecord(
        new Since(m.group(1), position(m, 2)),
        new Since(m.group(4), position(m, 5)),
        m.group(7).equals("1"),
        m.group(8) == null
            ? null
            : new Seek(
                m.group(8),
                position(m, 9),
                Integer.parseInt(m.group(11)),
                Integer.parseInt(m.group(12))),
        m.group(13) == null ? null : new Resumers(m.group(13), m.group(14)));
  }

  private static Position position(Matcher m, int group) {
    return new Position(Long.parseLong(m.group(group)), Long.parseLong(m.group(group + 1)));
  }

  RepackRecord withAcksParts(boolean does) {
    return new RepackRecord(selectors, language, does, seek, resumers);
  }

  RepackRecord withSeek(Seek last) {
    return new RepackRecord(selectors, language, acksParts, last, resumers);
  }

  RepackRecord withResumers(Resumers latest) {
    return new RepackRecord(selectors, language, acksParts, seek, latest);
  }

  @Override
  public String toString() {
    String text =
        String.join(
            " ",
            selectors.digest,
            "" + selectors.after,
            language.digest,
            "" + language.after,
            acksParts ? "1" : "0");
    text =
        seek == null
            ? text
            : String.join(
                " ",
                text,
                seek.consumerDigest,
                "" + seek.position,
                "" + seek.index,
                "" + seek.size);
    return resumers == null ? text : text + " +" + resumers.consumers + " " + resumers.selectors;
  }
}
