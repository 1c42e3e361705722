package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DaemonFolderTest {
  @TempDir Path parent;

  private static DaemonFolder createIn(Path parent) throws IOException {
    return DaemonFolder.create(parent, new ByteArrayInputStream(new byte[] {1}));
  }

  private static ServerSocketChannel listenIn(DaemonFolder folder) throws IOException {
    return ServerSocketChannel.open(StandardProtocolFamily.UNIX)
        .bind(UnixDomainSocketAddress.of(folder.socket()));
  }

  private static Set<Path> list(Path folder) throws IOException {
    try (Stream<Path> all = Files.list(folder)) {
      return all.collect(Collectors.toSet());
    }
  }

  @Test
  void isPrivateAndLeavesNothing() throws IOException {
    Path missing = parent.resolve("new");
    try (DaemonFolder folder = createIn(missing)) {
      assertEquals(
          "rwx------", PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.path())));
      listenIn(folder).close();
    }
    assertEquals(Set.of(), list(missing));
  }

  @Test
  void removesOnlyWhatNoDaemonUses() throws IOException {
    DaemonFolder killed = createIn(parent);
    DaemonFolder neverStarted = createIn(parent);
    DaemonFolder starting = createIn(parent);
    DaemonFolder running = createIn(parent);
    Path other = Files.createDirectory(parent.resolve("other"));
    Path othersFile = Files.createFile(other.resolve("filterd"));
    Path link = Files.createSymbolicLink(parent.resolve("filterd-daemon-link"), other);
    listenIn(killed).close();
    ServerSocketChannel listener = listenIn(running);
    try (listener) {
      for (Path old : Set.of(neverStarted.path(), running.path(), other)) {
        Files.setLastModifiedTime(old, FileTime.fromMillis(0));
      }
      Path next = createIn(parent).path();
      assertEquals(Set.of(starting.path(), running.path(), other, link, next), list(parent));
      assertTrue(Files.exists(othersFile));
    }
  }

  @Test
  void saysWhatIsWrongWithTheParent() throws IOException {
    Path file = Files.createFile(parent.resolve("file"));
    String notAFolder = assertThrows(IOException.class, () -> createIn(file)).getMessage();
    assertTrue(notAFolder.startsWith(file + " cannot be written"), notAFolder);
    Path deep = parent.resolve("x".repeat(100));
    assertEquals(
        deep + " is too long a path for a socket",
        assertThrows(IOException.class, () -> createIn(deep)).getMessage());
    assertEquals(Set.of(), list(deep));
  }
}
