package io.github.pulsarfilter.hook.simulation;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.github.pulsarfilter.hook.TestLog;
import io.github.pulsarfilter.hook.dispatch.Filters;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Puts known faults back into a copy of the plugin, and requires the simulation to find each. */
class KnownFaultsTest {
  private static final String ROOT = "io.github.pulsarfilter.hook.";
  private static final Path SOURCES = Path.of("src/main/java", ROOT.replace('.', '/'));

  private record Edit(String file, String old, String replacement) {}

  private record Fault(String name, String invariant, Edit... edits) {
    @Override
    public String toString() {
      return name;
    }
  }

  static Stream<Fault> faults() {
    return Stream.of(
        new Fault(
            "an analysis hides the consumer, and the entry goes to whoever was offered it",
            "each gets its own",
            new Edit("dispatch/Decision", "call.isDispatch() && call.consumer() == null", "false")),
        new Fault(
            "only a poll notices a seek, so a chunk is acknowledged under its old verdict",
            "only misses are dropped",
            new Edit(
                "chunks/ChunkVerdicts",
                "before.stream().noneMatch(now::contains)",
                "now.isEmpty()"),
            new Edit(
                "chunks/ChunkVerdicts",
                "boolean inTheWay =",
                "deferring.removeIf(each -> !each.deferred.first().isBefore(unread)); boolean"
                    + " inTheWay ="),
            new Edit(
                "chunks/ChunkVerdicts",
                "return defers(chunk.frame())",
                "return false && defers(chunk.frame())"),
            new Edit(
                "chunks/ChunkVerdicts",
                "voided.remove(chunk.position());",
                "voided.remove(chunk.position()); deferring.removeIf(each ->"
                    + " each.deferred.first().equals(chunk.position()));")),
        new Fault(
            "an entry that meets a fault passes a hold",
            "nothing overtakes",
            new Edit("dispatch/SubscriptionFilter", "filter(consumer, entry, false)", "null")),
        new Fault(
            "the sweep makes any number of holes",
            "holes stay under the limit",
            new Edit("sweep/DropsAhead", "more <= cursor.maxHoles() / 2 - cursor.holes()", "true")),
        new Fault(
            "entries stay parked when the daemon restarts with their model",
            "every wanted message is delivered",
            new Edit(
                "evaluation/TopicAnswers",
                "final Session session;",
                "public final Session session;"),
            new Edit(
                "steering/ParkedEntries",
                "judgedBy.areSuperseded()",
                "judgedBy.areSuperseded() && !judgedBy.answers.session.hasEnded()")),
        new Fault(
            "a filter is retired on the scheduler's thread, as a consumer joins",
            "every entry has an owner",
            new Edit(
                "dispatch/SubscriptionFilter",
                "if (busy || ticksWithoutConsumers >= IDLE_TICKS)",
                "if (ticksWithoutConsumers >= IDLE_TICKS && wasIdle && evaluating.get() == 0) {"
                    + " retired = true; onRetirement.run(); } else if (busy)"),
            new Edit(
                "dispatch/SubscriptionFilter",
                "evaluator.keepAlive();",
                "evaluator.keepAlive(); boolean wasIdle = !busy;")),
        new Fault(
            "an acknowledgement from before an unload is taken to be in this broker's numbering",
            "no acknowledgement loses a message",
            new Edit(
                "batches/Numbering",
                "if (own == null) {",
                "if (own == null) { first = own = new SentBatch(to.party(), batch.size(), first); }"
                    + " if (own == null) {")),
        new Fault(
            "a whole acknowledgement of a queue's batch passes as it is",
            "no acknowledgement loses a message",
            new Edit(
                "batches/SentBatches",
                "if (ack.isWhole() && !from.shares())",
                "if (ack.isWhole())")),
        new Fault(
            "a batch's trips between a queue's consumers count as redeliveries",
            "no early dead letter",
            new Edit("batches/SentBatch", "overcounted ? own", "false ? 0"),
            new Edit("steering/MixedBatches", "bytes < MAX_BYTES", "false")),
        new Fault(
            "a record outlives its selector",
            "only misses are dropped",
            new Edit(
                "backlog/Backlog",
                "BacklogRules.areAlike(current.properties, properties)",
                "true")),
        new Fault(
            "a rejected message's first chunks are dropped early without its last",
            "no message is parted",
            new Edit("backlog/Backlog", "span.kind() != Kind.PART", "true")),
        new Fault(
            "what is not judged yet counts as nothing",
            "the backlog is true",
            new Edit("backlog/Backlog", "tally.unknownEntries() * messagesPerEntry", "0")),
        new Fault(
            "a fault comes between blanking an entry and taking it over",
            "every entry has an owner",
            new Edit("dispatch/Applier", "call.entry().unblank();", "")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("faults")
  void theSimulationFinds(Fault fault, @TempDir Path folder) throws Exception {
    compile(fault, folder);
    try (URLClassLoader loader = loaderOf(folder)) {
      Object failure =
          loader
              .loadClass(Simulator.class.getName())
              .getMethod("firstFailure", long.class, long.class, String.class)
              .invoke(null, 0, SimulationTest.SCHEDULES, fault.invariant);
      assertNotNull(failure, "no schedule broke: " + fault.invariant);
    }
  }

  private static void compile(Fault fault, Path folder) throws IOException {
    Set<String> arguments = new LinkedHashSet<>(List.of("-proc:none", "-d", folder.toString()));
    for (Edit edit : fault.edits) {
      Path copy = folder.resolve(Path.of(edit.file).getFileName() + ".java");
      String source =
          Files.readString(Files.exists(copy) ? copy : SOURCES.resolve(edit.file + ".java"));
      assertEquals(2, source.split(Pattern.quote(edit.old)).length, edit + " must fit one place");
      arguments.add(Files.writeString(copy, source.replace(edit.old, edit.replacement)).toString());
    }
    assertEquals(
        0,
        ToolProvider.getSystemJavaCompiler()
            .run(null, null, null, arguments.toArray(String[]::new)));
  }

  /** Loads the plugin and the simulation afresh, and the edited classes in place of theirs. */
  private static URLClassLoader loaderOf(Path folder) throws IOException {
    URL[] places = {
      folder.toUri().toURL(),
      Filters.class.getProtectionDomain().getCodeSource().getLocation(),
      Simulator.class.getProtectionDomain().getCodeSource().getLocation()
    };
    ClassLoader others =
        new ClassLoader(KnownFaultsTest.class.getClassLoader()) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith(ROOT) && !name.startsWith(TestLog.class.getName())) {
              throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
          }
        };
    return new URLClassLoader(places, others);
  }
}
