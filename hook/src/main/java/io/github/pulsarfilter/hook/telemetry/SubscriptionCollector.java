package io.github.pulsarfilter.hook.telemetry;

import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Counts.Count;
import io.prometheus.client.Collector;
import io.prometheus.client.CounterMetricFamily;
import io.prometheus.client.GaugeMetricFamily;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The metrics that name a subscription. Past a limit, subscriptions share one pair of labels.
 * Readers count too, and one tenant can take all the room. A row is 16 series, and 11 more after a
 * dry run.
 *
 * <p>Pulsar's own filterRejectedMsgCount and its kin are no substitute: they count whole batches.
 */
public final class SubscriptionCollector extends Collector {
  static final String OVERFLOW = "__overflow__";

  private static final int MAX_LABEL_LENGTH = 256;
  private static final List<String> SUBJECT = List.of("topic", "subscription");
  private static final List<String> LABELS = with(SUBJECT, "dry_run");
  private static final Set<Count> VERDICTS = EnumSet.range(Count.ACCEPT, Count.UNDECIDED);
  private static final Set<Count> CAUSES = EnumSet.range(Count.SELECTOR, Count.NO_LOCAL);

  /** All that is shown under one pair of labels. */
  static final class Row {
    final Counts real = new Counts();
    final Counts dryRun = new Counts();
    final AtomicInteger held = new AtomicInteger();
    final Set<SubscriptionMetrics> members = ConcurrentHashMap.newKeySet();
    private final List<String> labels;

    /** A topic that is loaded again may come before its former self has been seen to go. */
    private int users;

    private Row(List<String> labels) {
      this.labels = labels;
    }
  }

  final Row overflow = new Row(List.of(OVERFLOW, OVERFLOW));

  private final int limit;
  private final Map<List<String>, Row> rows = new HashMap<>();

  public SubscriptionCollector(int limit) {
    this.limit = limit;
  }

  /** Returns {@link #overflow} if there is no room. Close the row when its subscription goes. */
  synchronized Row open(String topic, String subscription) {
    List<String> labels = List.of(label(topic), label(subscription));
    Row row = hasRoom() ? rows.computeIfAbsent(labels, Row::new) : rows.get(labels);
    if (row == null) {
      return overflow;
    }
    row.users++;
    return row;
  }

  synchronized void close(Row row) {
    if (row != overflow && --row.users == 0) {
      rows.remove(row.labels);
    }
  }

  synchronized boolean hasRoom() {
    return rows.size() < limit;
  }

  /**
   * The broker writes a label almost as it is, so one tenant's backslash or line break would spoil
   * the whole page.
   */
  public static String label(String name) {
    StringBuilder label = new StringBuilder();
    for (byte b : name.getBytes(StandardCharsets.UTF_8)) {
      if (label.length() >= MAX_LABEL_LENGTH) {
        return label + "~" + Integer.toHexString(name.hashCode());
      }
      if (b < ' ' || b > '~' || b == '\\' || b == '"') {
        label.append("%%%02X".formatted(b));
      } else {
        label.append((char) b);
      }
    }
    return label.toString();
  }

  @Override
  public List<MetricFamilySamples> collect() {
    var verdicts =
        counter(
            "verdicts_total",
            "Entries offered to a consumer or swept, by verdict.",
            with(LABELS, "verdict"));
    var selected =
        counter("selected_messages_total", "Messages that a consumer was to get.", LABELS);
    var dropped =
        counter(
            "dropped_messages_total",
            "Messages that nobody was to get, by cause.",
            with(LABELS, "cause"));
    var saved =
        counter(
            "saved_bytes_total",
            "Bytes of rejected entries, which the broker did not have to send.",
            LABELS);
    var thinned =
        counter(
            "thin_saved_bytes_total",
            "Bytes by which the thin batches that were sent are smaller than the stored ones.",
            SUBJECT);
    var held =
        new GaugeMetricFamily(
            "filterd_hook_held_subscriptions",
            "Subscriptions whose delivery is paused for want of a verdict.",
            SUBJECT);
    var matching =
        new GaugeMetricFamily(
            "filterd_hook_matching_backlog_messages",
            "Unacknowledged messages that the subscription's selector keeps, or that are not judged"
                + " yet.",
            SUBJECT);
    var holes =
        new GaugeMetricFamily(
            "filterd_hook_parked_holes_ratio",
            "While a queue has parked entries, its cursor's holes as a part of those that Pulsar"
                + " persists.",
            SUBJECT);
    var states =
        new GaugeMetricFamily(
            "filterd_hook_subscription_state",
            "Subscriptions in the state that filterd status shows.",
            with(SUBJECT, "state"));
    for (Row row : snapshot()) {
      Threads.logFaults(
          () ->
              row.members.stream()
                  .mapToLong(SubscriptionMetrics::countMatchingBacklog)
                  .filter(count -> count >= 0)
                  .reduce(Long::sum)
                  .ifPresent(sum -> matching.addMetric(row.labels, sum)));
      Threads.logFaults(
          () ->
              row.members.stream()
                  .map(each -> each.report.get())
                  .filter(Objects::nonNull)
                  .collect(
                      Collectors.groupingBy(each -> each.finding().state(), Collectors.counting()))
                  .forEach((state, count) -> states.addMetric(with(row.labels, state), count)));
      holes.addMetric(
          row.labels, row.members.stream().mapToDouble(each -> each.holesRatio).max().orElse(0));
      thinned.addMetric(row.labels, row.real.get(Count.THINNED_BYTES));
      held.addMetric(row.labels, row.held.get());
      for (Counts counts :
          row.dryRun.isUsed() ? List.of(row.real, row.dryRun) : List.of(row.real)) {
        List<String> labels = with(row.labels, String.valueOf(counts == row.dryRun));
        VERDICTS.forEach(each -> verdicts.addMetric(with(labels, each), counts.get(each)));
        CAUSES.forEach(each -> dropped.addMetric(with(labels, each), counts.get(each)));
        selected.addMetric(labels, counts.get(Count.SELECTED));
        saved.addMetric(labels, counts.get(Count.BYTES));
      }
    }
    return List.of(verdicts, selected, dropped, saved, thinned, held, matching, holes, states);
  }

  private synchronized List<Row> snapshot() {
    List<Row> all = new ArrayList<>(rows.values());
    all.add(overflow);
    return all;
  }

  private static CounterMetricFamily counter(String name, String help, List<String> labels) {
    return new CounterMetricFamily("filterd_hook_" + name, help, labels);
  }

  private static List<String> with(List<String> labels, Enum<?> constant) {
    return with(labels, Metrics.label(constant));
  }

  private static List<String> with(List<String> labels, String another) {
    return Stream.concat(labels.stream(), Stream.of(another)).toList();
  }
}
