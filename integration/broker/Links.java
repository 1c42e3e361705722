import java.io.DataInputStream;
import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Prints what the plugin's jar names and the broker on the class path lacks. The JVM would find
 * that out only on the line that needs it, which a test may never reach.
 */
public final class Links {
  private static final String OURS = "io/github/pulsarfilter/";
  private static final int UTF8 = 1;
  private static final int CLASS = 7;
  private static final int FIELD = 9;
  private static final int METHOD = 10;
  private static final int INTERFACE_METHOD = 11;

  private record Constant(int tag, String text, int first, int second) {}

  private Links() {}

  public static void main(String[] args) throws IOException {
    Set<String> faults = new TreeSet<>();
    int checked = 0;
    try (JarFile jar = new JarFile(args[0])) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().startsWith(OURS + "hook/") && entry.getName().endsWith(".class")) {
          Constant[] pool = constants(new DataInputStream(jar.getInputStream(entry)));
          for (Constant constant : pool) {
            try {
              checked += check(constant, pool) ? 1 : 0;
            } catch (ReflectiveOperationException | TypeNotPresentException e) {
              faults.add(entry.getName().substring(OURS.length()) + ": " + e);
            }
          }
        }
      }
    }
    faults.forEach(System.err::println);
    System.exit(faults.isEmpty() && checked > 0 ? 0 : 1);
  }

  private static Constant[] constants(DataInputStream in) throws IOException {
    in.skipNBytes(8);
    Constant[] pool = new Constant[in.readUnsignedShort()];
    Arrays.fill(pool, new Constant(0, null, 0, 0));
    for (int i = 1; i < pool.length; i++) {
      int tag = in.readUnsignedByte();
      switch (tag) {
        case UTF8 -> pool[i] = new Constant(tag, in.readUTF(), 0, 0);
        case CLASS, 8, 16, 19, 20 -> pool[i] = new Constant(tag, null, in.readUnsignedShort(), 0);
        case 15 -> in.skipNBytes(3);
        case 5, 6 -> { // a long or a double fills two places
          in.skipNBytes(8);
          i++;
        }
        default ->
            pool[i] = new Constant(tag, null, in.readUnsignedShort(), in.readUnsignedShort());
      }
    }
    return pool;
  }

  /** Returns whether the constant names something outside the plugin and the JDK. */
  private static boolean check(Constant constant, Constant[] pool)
      throws ReflectiveOperationException {
    boolean member = constant.tag >= FIELD && constant.tag <= INTERFACE_METHOD;
    if (!member && constant.tag != CLASS) {
      return false;
    }
    String name = pool[member ? pool[constant.first].first : constant.first].text;
    if (name.startsWith(OURS) || name.startsWith("java") || name.startsWith("[")) {
      return false;
    }
    Class<?> owner = Class.forName(name.replace('/', '.'), false, Links.class.getClassLoader());
    if (member) {
      Constant signature = pool[constant.second];
      String memberName = pool[signature.first].text;
      String descriptor = pool[signature.second].text;
      if (!has(owner, constant.tag, memberName, descriptor)) {
        throw new NoSuchMethodException(name + "." + memberName + descriptor);
      }
    }
    return true;
  }

  private static boolean has(Class<?> owner, int tag, String name, String descriptor)
      throws NoSuchFieldException {
    if (tag == FIELD) {
      return owner.getField(name).getType().descriptorString().equals(descriptor);
    }
    if (owner.isInterface() != (tag != METHOD)) {
      return false;
    }
    if (name.equals("<init>")) {
      for (Constructor<?> each : owner.getDeclaredConstructors()) {
        if (describe(void.class, each.getParameterTypes()).equals(descriptor)) {
          return !Modifier.isPrivate(each.getModifiers());
        }
      }
    }
    for (Method each : owner.getMethods()) {
      if (each.getName().equals(name)
          && describe(each.getReturnType(), each.getParameterTypes()).equals(descriptor)) {
        return true;
      }
    }
    return false;
  }

  private static String describe(Class<?> result, Class<?>[] parameters) {
    return MethodType.methodType(result, parameters).toMethodDescriptorString();
  }
}
