package io.github.pulsarfilter.hook.declarations;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.github.pulsarfilter.hook.model.Keys;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class DeclarationTest {
  /** The tests of the code that writes declarations read the same file. */
  private static final Path CASES = Path.of("../internal/app/declare/testdata/stored.txt");

  @TestFactory
  Stream<DynamicTest> eachSubscriptionGetsWhatIsStoredForIt() throws IOException {
    List<Declaration> all = Declaration.parseAll(String.join("\n", cases("stored ")) + "\n");
    return cases("gets ").stream().map(line -> dynamicTest(line, () -> check(all, line)));
  }

  @TestFactory
  Stream<DynamicTest> oneBadLineRefusesAll() throws IOException {
    String good = cases("stored ").get(0) + "\n";
    return cases("refused ").stream()
        .map(line -> dynamicTest(line, () -> checkRefused(good + line)));
  }

  private static void check(List<Declaration> all, String line) {
    String[] words = line.split(" ", 3);
    Stream<Declaration> found = all.stream().filter(each -> each.matches(words[0], words[1]));
    assertEquals(words[2], found.findFirst().map(DeclarationTest::spell).orElse("nothing"));
  }

  private static void checkRefused(String text) {
    assertThrows(IllegalArgumentException.class, () -> Declaration.parseAll(text));
  }

  private static String spell(Declaration declaration) {
    Map<String, String> properties = new TreeMap<>(declaration.properties());
    assertEquals("true", properties.remove(Keys.DECLARED));
    return properties.entrySet().stream().map(Object::toString).collect(joining("; "));
  }

  private static List<String> cases(String kind) throws IOException {
    List<String> found =
        Files.readAllLines(CASES).stream()
            .filter(line -> line.startsWith(kind))
            .map(line -> line.substring(kind.length()))
            .toList();
    assertFalse(found.isEmpty(), kind);
    return found;
  }
}
