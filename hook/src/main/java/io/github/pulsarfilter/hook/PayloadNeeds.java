package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.proto.RuleStatus;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** When a set of rules may read a message's payload. */
final class PayloadNeeds {
  private static final String TYPE_SUFFIX = "_jsmtype";

  private static final Set<String> JMS_MARK = Set.of("JMSPulsarMessageType");

  /** Some rule reads it whether or not there is a schema. */
  final boolean always;

  private final Set<String> fields = new HashSet<>(); // as EntryFrame spells names
  private boolean fieldsAreUnknown;

  /** A daemon that knows no schemas names no fields, so they are told from what its rules read. */
  PayloadNeeds(List<RuleStatus> rules, boolean daemonKnowsSchemas) {
    always = !rules.stream().allMatch(RuleStatus::getIgnoresPayload);
    for (RuleStatus rule : rules) {
      rule.getPayloadFieldsList().forEach(name -> fields.add(EntryFrame.stored(name)));
      if (!daemonKnowsSchemas) {
        guessFields(rule);
      }
    }
  }

  private void guessFields(RuleStatus rule) {
    fieldsAreUnknown |= !rule.hasReads();
    for (String name : rule.getReads().getPropertiesList()) {
      if (name.endsWith(TYPE_SUFFIX)) {
        fields.add(EntryFrame.stored(name.substring(0, name.length() - TYPE_SUFFIX.length())));
      }
    }
  }

  /**
   * Whether some rule may look for a field of an entry that could have a schema and names none.
   * pulsar-client-go names it only in batches, and JMS producers use none. A batch of one counts,
   * since a client cannot tell it from a single message.
   */
  boolean mayReadUnderUnnamedSchema(EntryFrame frame) {
    return frame != null
        && !frame.hasSchema()
        && !fields.isEmpty()
        && (frame.isBatched()
            ? frame.messages() == 1
            : !frame.hasProperties(fields) && !frame.hasProperties(JMS_MARK));
  }

  /** Whether the entry has a schema, and some rule may look for a field under it. */
  boolean mayReadUnderSchema(EntryFrame frame) {
    if (frame == null || !frame.hasSchema() || (fields.isEmpty() && !fieldsAreUnknown)) {
      return false;
    }
    return fieldsAreUnknown || frame.isBatched() || !frame.hasProperties(fields);
  }
}
