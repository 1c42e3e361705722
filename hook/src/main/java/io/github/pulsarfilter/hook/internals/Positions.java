package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Method;
import org.apache.bookkeeper.mledger.Position;

/** Makes the broker's positions. Pulsar 3 names a class in its methods, and 4 the interface. */
final class Positions {
  private static final String PACKAGE = Position.class.getPackageName();

  private record Handles(Method create, Method createWithAckSet, Method ackSet) {}

  private static final Handles HANDLES =
      Probe.orNull("naming positions", () -> Probe.either(Positions::since4, Positions::before4));

  private Positions() {}

  private static Handles since4() throws ReflectiveOperationException {
    Class<?> ackSets = Class.forName(PACKAGE + ".impl.AckSetStateUtil");
    return new Handles(
        Class.forName(PACKAGE + ".PositionFactory").getMethod("create", long.class, long.class),
        ackSets.getMethod("createPositionWithAckSet", long.class, long.class, long[].class),
        ackSets.getMethod("getAckSetArrayOrNull", Position.class));
  }

  private static Handles before4() throws ReflectiveOperationException {
    Class<?> type = Class.forName(PACKAGE + ".impl.PositionImpl");
    return new Handles(
        type.getMethod("get", long.class, long.class),
        type.getMethod("get", long.class, long.class, long[].class),
        type.getMethod("getAckSet"));
  }

  /** Returns the type that the broker's methods take. A probe that needs positions calls this. */
  static Class<?> type() throws ClassNotFoundException {
    if (HANDLES == null) {
      throw new ClassNotFoundException("no known kind of position");
    }
    return HANDLES.create.getReturnType();
  }

  static Position at(long ledger, long entry) {
    return (Position) Probe.call(HANDLES.create, null, ledger, entry);
  }

  static Position withAckSet(Place place, long[] ackSet) {
    return (Position)
        Probe.call(HANDLES.createWithAckSet, null, place.ledger(), place.entry(), ackSet);
  }

  /** Returns null if the position has none. */
  static long[] ackSetOf(Position position) {
    return (long[])
        (HANDLES.ackSet.getParameterCount() == 0
            ? Probe.call(HANDLES.ackSet, position)
            : Probe.call(HANDLES.ackSet, null, position));
  }
}
