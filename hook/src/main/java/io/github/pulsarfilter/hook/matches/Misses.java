package io.github.pulsarfilter.hook.matches;

import io.github.pulsarfilter.hook.broker.Cursor.Rejection;
import io.github.pulsarfilter.hook.model.Counts;
import io.github.pulsarfilter.hook.model.Counts.Count;
import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.telemetry.Metrics;
import java.util.ArrayList;
import java.util.List;

/** Entries that are to be acknowledged on a record's word, in order. */
public final class Misses {
  private final List<Rejection> runs = new ArrayList<>();
  private long entries;
  private long messages;
  private long absent;
  private long bytes;

  public void add(Span span) {
    Rejection.append(
        runs, new Rejection(span.first(), span.entries(), (long) span.entries() * span.messages()));
    entries += span.entries();
    messages += (long) span.entries() * span.messages();
    absent += (long) span.entries() * span.absent();
    bytes += (long) span.entries() * span.bytes();
  }

  public long entries() {
    return entries;
  }

  public long bytes() {
    return bytes;
  }

  /** Leaves out what is before a position. */
  public List<Rejection> from(Position position) {
    return runs.stream()
        .filter(run -> position.isBefore(run.end()))
        .map(run -> run.first().isBefore(position) ? run.part(position, run.end()) : run)
        .toList();
  }

  /** Counts those that have been acknowledged. For a part of them, causes and bytes are shares. */
  public void count(List<Rejection> acknowledged, Counts counts) {
    long dropped = acknowledged.stream().mapToLong(Rejection::entries).sum();
    long missed = acknowledged.stream().mapToLong(Rejection::messages).sum();
    long lacking = Math.round((double) absent * missed / Math.max(1, messages));
    counts.add(Count.REJECT, dropped);
    counts.add(Count.BYTES, Math.round((double) bytes * dropped / Math.max(1, entries)));
    counts.add(Count.ABSENT, lacking);
    counts.add(Count.SELECTOR, missed - lacking);
    Metrics.SWEEP_DROPPED.inc(dropped);
  }
}
