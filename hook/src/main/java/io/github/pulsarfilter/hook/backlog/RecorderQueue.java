package io.github.pulsarfilter.hook.backlog;

import io.github.pulsarfilter.hook.broker.Broker;
import io.github.pulsarfilter.hook.evaluation.Tenant;
import io.github.pulsarfilter.hook.evaluation.TopicEvaluation;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Shares the broker's reads and the daemon among the topics that have entries to judge. It belongs
 * to the backlogs' thread.
 */
final class RecorderQueue {
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int MAX_WINDOWS = 8;
  private static final int MAX_WINDOWS_OF_TENANT = 4;

  private final Broker broker;
  private final Supplier<Tenant> newTenant;
  private final Executor thread;
  private final Map<String, Tenant> tenants = new HashMap<>();
  private final Map<String, Integer> windowsOfTenant = new HashMap<>();

  /** One keeps its place until it has read a window. */
  private final Set<Recorder> waiting = new LinkedHashSet<>();

  private int windows;
  private long readsPaidAt;

  RecorderQueue(Broker broker, Supplier<Tenant> newTenant, Executor thread) {
    this.broker = broker;
    this.newTenant = newTenant;
    this.thread = thread;
    this.readsPaidAt = broker.clock().nanos();
  }

  /** Call in each turn. One that has had no work for some time gives up its rules in the daemon. */
  void offer(Recorder recorder, long now) {
    if (recorder.hasWork()) {
      waiting.add(recorder);
    }
    boolean isIdle =
        recorder.backlogs.isEmpty() || (!recorder.busy && now - recorder.usedAt > IDLE_NANOS);
    if (recorder.evaluation != null && isIdle) {
      recorder.evaluation.close();
      recorder.evaluation = null;
    }
  }

  void closeTenantsBut(Collection<Recorder> recorders) {
    Set<Tenant> inUse = new HashSet<>();
    for (Recorder recorder : recorders) {
      inUse.add(recorder.evaluation != null ? recorder.evaluation.tenant : null);
    }
    tenants.values().stream().filter(each -> !inUse.contains(each)).forEach(Tenant::close);
    tenants.values().retainAll(inUse);
  }

  /** Topics take turns. What the limit on bytes holds back goes on in the next turn. */
  void startWindows() {
    long now = broker.clock().nanos();
    List<Recorder> starting = new ArrayList<>();
    for (Iterator<Recorder> each = waiting.iterator();
        each.hasNext() && windows < MAX_WINDOWS && readsPaidAt - now < Backlogs.TURN_NANOS; ) {
      Recorder recorder = each.next();
      if (!recorder.hasWork()) {
        each.remove();
      } else if (!recorder.busy
          && windowsOfTenant.getOrDefault(recorder.topic.tenant(), 0) < MAX_WINDOWS_OF_TENANT) {
        starting.add(recorder);
        windows++;
        windowsOfTenant.merge(recorder.topic.tenant(), 1, Integer::sum);
      }
    }
    starting.forEach(recorder -> startWindow(recorder, now));
  }

  private void startWindow(Recorder recorder, long now) {
    if (recorder.evaluation == null) {
      Tenant tenant = tenants.computeIfAbsent(recorder.topic.tenant(), unused -> newTenant.get());
      recorder.evaluation = new TopicEvaluation(recorder.topic, tenant, broker, new Semaphore(0));
    }
    recorder.busy = true;
    recorder.usedAt = now;
    recorder.judgeWindow().thenAccept(bytes -> thread.execute(() -> endWindow(recorder, bytes)));
  }

  private void endWindow(Recorder recorder, long bytes) {
    windows--;
    windowsOfTenant.compute(recorder.topic.tenant(), (name, count) -> count > 1 ? count - 1 : null);
    recorder.busy = false;
    if (bytes == Recorder.NO_ROOM) {
      return; // it goes first when another window ends, or in the next turn
    }
    long now = broker.clock().nanos();
    readsPaidAt =
        now
            + Math.max(0, readsPaidAt - now)
            + TimeUnit.SECONDS.toNanos(bytes) / broker.settings().backlogBytesPerSecond();
    waiting.remove(recorder);
    waiting.add(recorder);
    startWindows();
  }
}
