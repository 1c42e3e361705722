package io.github.pulsarfilter.hook.batches;

import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.model.SubType;
import java.util.Map;
import java.util.TreeMap;

/**
 * How one consumer takes batches.
 *
 * @param party the same for all consumers that are set up alike, and so after a reconnect
 * @param checks it applies the selectors to each member itself
 * @param shares it may be sent a part of a batch whose other members stay for other consumers
 * @param takesTags it neither acknowledges cumulatively nor resumes from an id, which would skip
 *     all that comes before a tagged one
 */
record Recipient(
    String party, String name, Kind kind, boolean checks, boolean shares, boolean takesTags) {
  enum Kind {
    /** It may wait for every member that it is sent, so its batches are repacked. */
    PLAIN,
    /** It starts at a message id. It may have been a plain one on its last connection. */
    READER,
    /** It has batch-index acknowledgement on, and says so. */
    DECLARED,
    /** It checks, and may wait for every member, so its batches are whole. */
    WHOLE
  }

  static Recipient of(Consumer consumer, Subscription subscription) {
    Map<String, String> metadata = consumer.metadata();
    // Starlight's client does not recognise a batch's members on a partitioned topic.
    // To share a queue's batches, it needs batch-index acknowledgement on.
    boolean checks =
        Keys.checks(metadata, false)
            || (Keys.isStarlights(metadata)
                && Keys.asksForFiltering(metadata)
                && !subscription.topic().isPartition());
    boolean reads =
        subscription.topic().isPersistent()
            && !subscription.cursor().isDurable()
            && consumer.type() == SubType.EXCLUSIVE
            && consumer.mayBeReader();
    Kind kind =
        Keys.acksByIndex(metadata)
            ? Kind.DECLARED
            : checks ? Kind.WHOLE : reads ? Kind.READER : Kind.PLAIN;
    Map<String, String> settings = new TreeMap<>(Keys.forDaemon(metadata));
    boolean shares = consumer.type() == SubType.SHARED && !checks && Keys.selects(metadata);
    boolean takesTags = consumer.type().acksIndividually() && subscription.cursor().isDurable();
    return new Recipient(settings.toString(), consumer.name(), kind, checks, shares, takesTags);
  }

  /** Whether no broker has ever sent it a repacked batch. */
  boolean hasStoredIds() {
    return kind == Kind.DECLARED || kind == Kind.WHOLE;
  }
}
