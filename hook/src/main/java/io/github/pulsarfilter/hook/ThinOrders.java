package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.hook.internals.Place;
import io.github.pulsarfilter.proto.Judge;
import io.github.pulsarfilter.proto.Offer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/**
 * Which of a topic's subscriptions want thin copies. A request serves all that are about to reach
 * its entries. It leaves out those that have passed them, that an earlier request has served, or
 * that are so far behind that the cache would lose their copies first.
 */
final class ThinOrders {
  /** Offers and their rivals in one request, far under the daemon's limit for its items. */
  private static final int MAX_ITEMS = 4096;

  /** One subscription's, while its rules and consumers stay as they are. */
  static final class Order {
    final Demand demand;

    /** The windows that serve it. On the topic's shelf, others' requests would displace them. */
    final Shelf shelf;

    private final BooleanSupplier stands;

    /** The entry that it was last offered. */
    volatile Place reached;

    private Order(Demand demand, Shelf shelf, Place reached, BooleanSupplier stands) {
      this.demand = demand;
      this.shelf = shelf;
      this.reached = reached;
      this.stands = stands;
    }
  }

  private final Map<String, Order> orders = new ConcurrentHashMap<>(); // by subscription
  private final long cacheBytes;

  /** What one order's copies have lately taken, for each entry. */
  private volatile double bytesPerEntry;

  ThinOrders(long cacheBytes) {
    this.cacheBytes = cacheBytes;
  }

  /** Replaces the subscription's order, and keeps what has been made for that. */
  Order place(String subscription, Demand demand, Place reached, BooleanSupplier stands) {
    return orders.compute(
        subscription,
        (name, old) -> new Order(demand, old != null ? old.shelf : new Shelf(), reached, stands));
  }

  /** Guesses at the order of a subscription that has not been offered anything yet. */
  void expect(String subscription, long rule, Place reached, BooleanSupplier stands) {
    Demand demand = new Demand(rule, Set.of(Offer.newBuilder().setSubscriptionRule(rule).build()));
    orders.putIfAbsent(subscription, new Order(demand, new Shelf(), reached, stands));
  }

  void tick() {
    orders.values().removeIf(order -> !order.stands.getAsBoolean());
  }

  void answered(Window window, long bytesOfCopies) {
    double each = (double) bytesOfCopies / window.count / window.thinFor.size();
    bytesPerEntry += (each - bytesPerEntry) / 4;
  }

  /**
   * Returns the orders that a request is to serve, the asker's first.
   *
   * @param asker null if the subscription that asks wants no copies
   * @param lastRule the request covers the rules up to this id
   */
  List<Order> dueAt(Order asker, Place first, int count, long lastRule) {
    if (orders.isEmpty()) {
      return asker != null ? List.of(asker) : List.of();
    }
    List<Order> due = new ArrayList<>(asker != null ? List.of(asker) : List.of());
    Place last = first.plus(count - 1);
    // While one order moves on by an entry, so does each of the others.
    double cachedEntries = cacheBytes / Math.max(1, bytesPerEntry * orders.size());
    for (Order order : orders.values()) {
      Place reached = order.reached;
      // How far an earlier ledger goes on is not known, so only this one's entries count.
      long behind = first.entry() - (reached.ledger() == first.ledger() ? reached.entry() : 0);
      if (order != asker
          && order.demand.lastRule() <= lastRule
          && !last.isBefore(reached)
          && behind <= cachedEntries
          && (order.shelf.at(first, order.demand) == null
              || order.shelf.at(last, order.demand) == null)) {
        due.add(order);
      }
    }
    return due;
  }

  static Set<Offer> partiesOf(List<Order> orders) {
    if (orders.isEmpty()) {
      return Set.of();
    }
    Set<Offer> parties = new LinkedHashSet<>();
    orders.forEach(order -> parties.addAll(order.demand.thinFor()));
    return parties;
  }

  /** Those that do not fit get no copies. */
  static void addTo(Judge.Builder request, Set<Offer> parties) {
    int items = 0;
    for (Offer offer : parties) {
      items += 1 + offer.getRivalRulesCount();
      if (items > MAX_ITEMS) {
        return;
      }
      request.addThinFor(offer);
    }
  }
}
