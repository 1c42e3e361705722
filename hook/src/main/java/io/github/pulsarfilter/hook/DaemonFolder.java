package io.github.pulsarfilter.hook;

import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import org.slf4j.LoggerFactory;

/** The private folder of one run of the bundled daemon. */
record DaemonFolder(Path path) implements AutoCloseable {
  private static final String PREFIX = "filterd-daemon-";
  private static final int MAX_SOCKET_BYTES = 103;

  /** A folder with no socket may be that of another broker, whose daemon is starting. */
  private static final Duration LONGEST_START = Duration.ofMinutes(1);

  /** Makes a folder with the program in it. The exception says what is wrong with the parent. */
  static DaemonFolder create(Path parent, InputStream program) throws IOException {
    DaemonFolder folder;
    try {
      if (!Files.isDirectory(parent)) { // older JDKs refuse to create one that is a link
        Files.createDirectories(parent);
      }
      folder = new DaemonFolder(Files.createTempDirectory(parent, PREFIX));
    } catch (IOException e) {
      throw new IOException(parent + " cannot be written (" + e + ")", e);
    }
    try {
      folder.removeAbandonedSiblings();
      folder.install(program);
      return folder;
    } catch (IOException e) {
      folder.close();
      throw e;
    }
  }

  Path program() {
    return path.resolve("filterd");
  }

  Path socket() {
    return path.resolve("socket");
  }

  private void install(InputStream program) throws IOException {
    if (socket().toString().getBytes(StandardCharsets.UTF_8).length > MAX_SOCKET_BYTES) {
      throw new IOException(path.getParent() + " is too long a path for a socket");
    }
    Files.copy(program, program());
    Files.setPosixFilePermissions(program(), PosixFilePermissions.fromString("r-x------"));
    if (!Files.isExecutable(program())) {
      throw new IOException(path.getParent() + " is mounted noexec");
    }
  }

  /** A daemon removes its own folder, unless it is killed together with its broker. */
  private void removeAbandonedSiblings() throws IOException {
    try (DirectoryStream<Path> all = Files.newDirectoryStream(path.getParent(), PREFIX + "*")) {
      for (Path sibling : all) {
        DaemonFolder other = new DaemonFolder(sibling);
        if (other.isAbandonedByOwnerOf(path)) {
          other.close();
        }
      }
    }
  }

  private boolean isAbandonedByOwnerOf(Path ours) {
    try {
      if (!Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)
          || !Files.getOwner(path, LinkOption.NOFOLLOW_LINKS).equals(Files.getOwner(ours))) {
        return false;
      }
      if (!Files.exists(socket())) {
        Instant changed = Files.getLastModifiedTime(path).toInstant();
        return changed.plus(LONGEST_START).isBefore(Instant.now());
      }
      try (SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
        probe.configureBlocking(false);
        probe.connect(UnixDomainSocketAddress.of(socket()));
        return false;
      }
    } catch (IOException e) {
      return e instanceof ConnectException;
    }
  }

  /** Removes the folder, and only the files that belong in it. */
  @Override
  public void close() {
    try {
      Files.deleteIfExists(program());
      Files.deleteIfExists(socket());
      Files.deleteIfExists(path);
    } catch (IOException e) {
      LoggerFactory.getLogger(DaemonFolder.class)
          .warn("filterd: {} cannot be removed: {}", path, e.toString());
    }
  }
}
