package io.github.pulsarfilter.hook.internals;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.apache.pulsar.broker.service.Consumer;

/** A Shared or Key_Shared consumer's record of the entries that it has been sent. */
final class PendingAcks {
  private record Handles(Method get, Method contains, Method remove, Method size, Method forEach) {}

  private static final Handles HANDLES =
      Probe.orNull("reading what a consumer has been sent", PendingAcks::probe);

  private PendingAcks() {}

  // The map's class differs between Pulsar 3 and 4, and its methods hardly do.
  private static Handles probe() throws ReflectiveOperationException {
    Method get = Consumer.class.getMethod("getPendingAcks");
    Class<?> map = get.getReturnType();
    return new Handles(
        get,
        Probe.either(
            () -> map.getMethod("contains", long.class, long.class),
            () -> map.getMethod("containsKey", long.class, long.class)),
        map.getMethod("remove", long.class, long.class),
        map.getMethod("size"),
        Probe.onlyMethod(map, "forEach", 1));
  }

  static boolean isSupported() {
    return HANDLES != null;
  }

  static boolean contains(Consumer consumer, Place place) {
    Object map = Probe.call(HANDLES.get, consumer);
    return map != null
        && (boolean) Probe.call(HANDLES.contains, map, place.ledger(), place.entry());
  }

  static void remove(Consumer consumer, Place place) {
    Probe.call(HANDLES.remove, Probe.call(HANDLES.get, consumer), place.ledger(), place.entry());
  }

  static boolean isEmpty(Consumer consumer) {
    return ((Number) Probe.call(HANDLES.size, Probe.call(HANDLES.get, consumer))).longValue() == 0;
  }

  static List<Place> list(Consumer consumer) {
    List<Place> places = new ArrayList<>();
    Class<?> visitorType = HANDLES.forEach.getParameterTypes()[0];
    Object visitor =
        Proxy.newProxyInstance(
            visitorType.getClassLoader(),
            new Class<?>[] {visitorType},
            (proxy, accept, record) -> places.add(new Place((long) record[0], (long) record[1])));
    Probe.call(HANDLES.forEach, Probe.call(HANDLES.get, consumer), visitor);
    return places;
  }
}
