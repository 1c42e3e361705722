package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds out once whether the broker is built as a feature expects. */
final class Probe {
  private static final Logger LOG = LoggerFactory.getLogger(Probe.class);

  interface Lookup<T> {
    T find() throws ReflectiveOperationException;
  }

  private Probe() {}

  /** Returns what the lookup finds, or null after saying what is lost. */
  static <T> T orNull(String feature, Lookup<T> lookup) {
    try {
      return lookup.find();
    } catch (ReflectiveOperationException | LinkageError | RuntimeException e) {
      LOG.warn("filterd: {} is off, because this broker differs: {}", feature, e.toString());
      return null;
    }
  }

  /** Tries a second lookup where the first fails, for what differs between releases. */
  static <T> T either(Lookup<T> first, Lookup<T> second) throws ReflectiveOperationException {
    try {
      return first.find();
    } catch (ReflectiveOperationException e) {
      return second.find();
    }
  }

  /** Finds a public method whose parameters' types differ between releases. */
  static Method onlyMethod(Class<?> owner, String name, int parameters)
      throws NoSuchMethodException {
    List<Method> found =
        Arrays.stream(owner.getMethods())
            .filter(each -> each.getName().equals(name) && each.getParameterCount() == parameters)
            .toList();
    if (found.size() != 1) {
      throw new NoSuchMethodException(owner.getName() + " has " + found.size() + " of " + name);
    }
    return open(found.get(0));
  }

  static Field field(Class<?> owner, String name, Class<?> type) throws NoSuchFieldException {
    Field field = owner.getDeclaredField(name);
    if (!type.isAssignableFrom(field.getType())) {
      throw new NoSuchFieldException(field + " is no " + type.getName());
    }
    return open(field);
  }

  static <T extends AccessibleObject> T open(T member) {
    member.setAccessible(true);
    return member;
  }

  /** Reads a field that {@link #field} has opened. */
  static Object read(Field field, Object owner) {
    try {
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  static Object call(Method method, Object owner, Object... arguments) {
    try {
      return method.invoke(owner, arguments);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static void write(Field field, Object owner, Object value) {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
