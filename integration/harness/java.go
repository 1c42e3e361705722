package harness

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// openedPackages are those that Pulsar's own start script opens.
var openedPackages = []string{
	"java.base/java.io", "java.base/java.util.zip", "java.base/java.nio", "java.base/jdk.internal.misc", "java.base/sun.net",
	"java.base/jdk.internal.platform", "java.management/sun.management", "jdk.management/com.sun.management.internal",
}

// Variant changes how Java is run.
type Variant struct {
	Wrapper        []string // a command that ends by running its further arguments in its own place
	ClassPathFirst []string // what takes the place of Pulsar's own classes
	JavaFlags      []string // these come last, and so win

	release string // of Pulsar, in place of the one in FILTERD_PULSAR
}

// classPathFile lists the jars of a release, else of the one in FILTERD_PULSAR, else of the one that the plugin is compiled against.
func classPathFile(release string) string {
	if version := cmp.Or(release, os.Getenv("FILTERD_PULSAR")); version != "" {
		return "build/broker-" + version + ".classpath"
	}
	return "build/broker.classpath"
}

// ClassPath returns the broker's jars.
func (c *Cluster) ClassPath() ([]string, error) { return readClassPath(c.Root, "") }

func readClassPath(root, release string) ([]string, error) {
	list, err := os.ReadFile(filepath.Join(root, classPathFile(release)))
	return filepath.SplitList(string(list)), err
}

// launchJava runs a class of Pulsar's in a folder, given the flags for Java and then the class and its own.
func launchJava(root, folder, logName string, javaFlags []string, classAndArgs ...string) (*process, error) {
	return Variant{}.launch(root, folder, logName, javaFlags, classAndArgs)
}

func (v Variant) launch(root, folder, logName string, javaFlags, classAndArgs []string) (*process, error) {
	jars, err := readClassPath(root, v.release)
	if err := errors.Join(err, os.WriteFile(filepath.Join(folder, "log4j2.properties"), logConf, 0o600)); err != nil {
		return nil, err
	}
	java := []string{
		cmp.Or(os.Getenv("FILTERD_JAVA"), "java"),
		"-Xmx1g", "-XX:MaxDirectMemorySize=1g", "-Dio.netty.tryReflectionSetAccessible=true", "-Djava.net.preferIPv4Stack=true",
		"-Dlog4j.configurationFile=log4j2.properties", "-Djava.io.tmpdir=" + folder,
	}
	for _, name := range openedPackages {
		java = append(java, "--add-opens", name+"=ALL-UNNAMED")
	}
	classPath := strings.Join(slices.Concat(v.ClassPathFirst, jars), string(filepath.ListSeparator))
	command := slices.Concat(v.Wrapper, java, javaFlags, v.JavaFlags, []string{"-cp", classPath}, classAndArgs)
	return launch(folder, logName, command[0], command[1:]...)
}
