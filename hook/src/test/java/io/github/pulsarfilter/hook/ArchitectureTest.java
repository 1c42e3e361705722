package io.github.pulsarfilter.hook;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaFieldAccess.AccessType;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.github.pulsarfilter.hook.broker.AckSets;
import io.github.pulsarfilter.hook.broker.Consumer;
import io.github.pulsarfilter.hook.broker.Cursor;
import io.github.pulsarfilter.hook.broker.Dispatcher;
import io.github.pulsarfilter.hook.broker.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The rules of docs/architecture.md that the compiler does not check. */
class ArchitectureTest {
  private static final String ROOT = "io.github.pulsarfilter.hook";
  private static final JavaClasses PLUGIN =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages(ROOT);

  /** From the bottom up. A package may use those of earlier rows, and none of its own row. */
  private static final List<List<String>> LAYERS =
      List.of(
          List.of("model"),
          List.of("broker"),
          List.of("telemetry"),
          List.of("daemon", "matches", "permits", "pulsar"),
          List.of("evaluation"),
          List.of(
              "backlog",
              "batches",
              "chunks",
              "declarations",
              "history",
              "hold",
              "readers",
              "steering",
              "sweep"),
          List.of("dispatch"));

  @Test
  void aPackageUsesOnlyThoseBelowIt() {
    List<String> below = new ArrayList<>();
    for (List<String> layer : LAYERS) {
      List<String> packages = layer.stream().map(name -> ROOT + "." + name).toList();
      for (String own : packages) {
        String[] allowed = Stream.concat(below.stream(), Stream.of(own)).toArray(String[]::new);
        noClasses()
            .that()
            .resideInAPackage(own)
            .should()
            .dependOnClassesThat(
                resideInAnyPackage(ROOT + "..")
                    .and(DescribedPredicate.not(resideInAnyPackage(allowed))))
            .check(PLUGIN);
      }
      below.addAll(packages);
    }
    below.add(ROOT);
    noClasses().should().resideOutsideOfPackages(below.toArray(String[]::new)).check(PLUGIN);
    slices().matching(ROOT + ".(*)").should().beFreeOfCycles().check(PLUGIN);
  }

  @Test
  void onlyTheRootAndTheAdapterKnowPulsar() {
    noClasses()
        .that()
        .resideOutsideOfPackages(ROOT, ROOT + ".pulsar")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.pulsar..", "org.apache.bookkeeper..", ROOT + ".pulsar")
        .check(PLUGIN);
  }

  /** Names the classes outside the adapter that use these methods. */
  private static Set<String> usersOf(Class<?> owner, String... methods) {
    return PLUGIN.stream()
        .filter(user -> !user.getPackageName().equals(ROOT + ".pulsar"))
        .flatMap(user -> user.getAccessesFromSelf().stream())
        .filter(
            access ->
                access.getTargetOwner().isEquivalentTo(owner)
                    && List.of(methods).contains(access.getName()))
        .map(access -> access.getOriginOwner().getSimpleName())
        .collect(Collectors.toSet());
  }

  @Test
  void oneClassAcknowledgesAndBlanks() {
    assertEquals(Set.of("Applier"), usersOf(Entry.class, "blank", "unblank"));
    assertEquals(Set.of("Applier"), usersOf(Dispatcher.class, "putBack"));
    assertEquals(Set.of("Applier"), usersOf(Cursor.class, "acknowledge"));
    assertEquals(Set.of("Applier"), usersOf(AckSets.class, "keepOnly"));
  }

  @Test
  void oneClassWritesPermits() {
    assertEquals(Set.of("Permits"), usersOf(Consumer.class, "addPermits"));
  }

  @Test
  void timeComesFromTheClock() {
    assertEquals(
        Set.of(), usersOf(CompletableFuture.class, "get", "orTimeout", "completeOnTimeout"));
    // It supervises a real process, on a thread of its own.
    assertEquals(Set.of("BundledDaemon"), usersOf(System.class, "nanoTime", "currentTimeMillis"));
  }

  /**
   * Every method that acts returns nothing, or belongs to a package that the decision does not use.
   */
  @Test
  void theDecisionOnlyAsks() {
    var decision = PLUGIN.get(ROOT + ".dispatch.Decision");
    for (JavaMethodCall call : decision.getMethodCallsFromSelf()) {
      assertNotEquals("void", call.getTarget().getRawReturnType().getName(), call.getDescription());
      assertFalse(
          call.getTargetOwner()
              .getName()
              .matches(".*(Clock|Scheduler|\\.telemetry\\..*|\\.daemon\\..*)"),
          call.getDescription());
    }
    assertEquals(
        List.of(),
        decision.getFieldAccessesFromSelf().stream()
            .filter(
                access ->
                    access.getAccessType() == AccessType.SET
                        && !access.getOrigin().getName().equals("<clinit>"))
            .map(JavaAccess::getDescription)
            .toList());
  }
}
