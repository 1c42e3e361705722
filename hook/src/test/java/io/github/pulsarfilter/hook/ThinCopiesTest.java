package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import io.github.pulsarfilter.hook.ThinOrders.Order;
import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Offer;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.pulsar.broker.ServiceConfiguration;
import org.junit.jupiter.api.Test;

class ThinCopiesTest {
  private static io.github.pulsarfilter.proto.ThinCopy copy(int bytes, Long... emptied) {
    return io.github.pulsarfilter.proto.ThinCopy.newBuilder()
        .addAllEmptied(List.of(emptied))
        .setData(ByteString.copyFrom(new byte[bytes]))
        .build();
  }

  private final Answer answer =
      Answer.of(
          io.github.pulsarfilter.proto.Answer.newBuilder()
              .setSize(66)
              .addThinCopies(copy(3000, ~0b11L))
              .addThinCopies(copy(1000, ~0b01L, 0b11L))
              .addThinCopies(copy(2000, ~0b01L, 0b01L))
              .build());

  @Test
  void theThinnestCopyThatEmptiesOnlyAcknowledgedMembersIsChosen() {
    assertEquals(1000, answer.thinnestFor(new long[] {0b01}).data().length);
    assertEquals(2000, answer.thinnestFor(new long[] {0b01, 0b10}).data().length);
    assertEquals(3000, answer.thinnestFor(new long[] {0b10, 0b11}).data().length);
    assertNull(answer.thinnestFor(new long[] {0b101}));
  }

  @Test
  void withNoAckSetNoCopyIsChosen() {
    assertNull(answer.thinnestFor(null));
    assertNull(answer.thinnestFor(new long[0]));
  }

  @Test
  void copiesCountAgainstTheCacheUntilTheyAreForgotten() {
    long with = answer.bytes();
    answer.forgetCopies();
    assertTrue(with - answer.bytes() >= 6000);
    assertNull(answer.thinnestFor(new long[] {0b01}));
  }

  private final ThinOrders orders = new ThinOrders(500_000);

  private Order order(long rule, long ledger, long entry) {
    Demand demand = new Demand(rule, Set.of(Offer.newBuilder().setSubscriptionRule(rule).build()));
    return orders.place("sub" + rule, demand, new Place(ledger, entry), () -> rule > 0);
  }

  private List<Long> dueAt(long entry, Order asker) {
    return orders.dueAt(asker, new Place(5, entry), 10, 8).stream()
        .map(order -> order.demand.lastRule())
        .toList();
  }

  @Test
  void aRequestServesThoseThatTheCacheCanKeepItFor() {
    Order near = order(1, 5, 950);
    Order past = order(2, 5, 1010);
    order(3, 6, 0);
    order(4, 4, 9);
    order(9, 5, 999); // its rule is newer than the request
    order(0, 5, 999); // it no longer stands
    orders.tick();
    Window window = new Window(new Place(5, 1000), 10, 8, near.demand.thinFor());
    for (int i = 0; i < 20; i++) {
      orders.answered(window, 10_000); // so the cache holds 100 entries for each of the five
    }
    assertEquals(List.of(2L, 1L), dueAt(1000, past));
    assertEquals(List.of(4L), dueAt(50, null));

    near.shelf.putRun(window);
    assertEquals(List.of(), dueAt(1000, null));
    assertEquals(List.of(1L), dueAt(999, null));
  }

  @Test
  void anOrderTakesOverWhatWasMadeInExpectationOfIt() {
    orders.expect("sub1", 1, Place.START, () -> true);
    List<Order> due = orders.dueAt(null, new Place(5, 0), 10, 1);
    Window window = new Window(new Place(5, 0), 10, 1, ThinOrders.partiesOf(due));
    due.get(0).shelf.putRun(window);
    Order real = order(1, 5, 0);
    assertSame(window, real.shelf.at(new Place(5, 9), real.demand));
  }

  @Test
  void aRequestStaysUnderTheDaemonsLimit() {
    Offer.Builder crowded = Offer.newBuilder().addAllRivalRules(Collections.nCopies(999, 1L));
    Judge.Builder request = Judge.newBuilder();
    ThinOrders.addTo(
        request,
        LongStream.range(0, 100)
            .mapToObj(rule -> crowded.setConsumerRule(rule).build())
            .collect(Collectors.toSet()));
    assertEquals(4, request.getThinForCount());
  }

  @Test
  void aBrokerInterceptorIsNeverGivenACopy() {
    Settings defaults = Settings.read(new Properties(), complaint -> {});
    ServiceConfiguration broker = new ServiceConfiguration();
    assertNull(ThinBatches.obstacle(defaults, broker));
    broker.setBrokerInterceptors(Set.of("audit"));
    assertEquals("the broker has brokerInterceptors", ThinBatches.obstacle(defaults, broker));
  }
}
