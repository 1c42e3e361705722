package io.github.pulsarfilter.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class TenantSharesTest {
  private static final long MILLISECOND = 1_000_000;

  @Test
  void aTenantThatFloodsTheCacheEvictsOnlyItsOwn() {
    CacheBudget budget = new CacheBudget(100_000);
    CacheBudget.Share quiet = budget.newShare();
    CacheBudget.Share noisy = budget.newShare();
    AtomicInteger quietEvicted = new AtomicInteger();
    for (int i = 0; i < 1000; i++) {
      noisy.add(5000, () -> {});
      if (i % 40 == 0) {
        quiet.add(1000, quietEvicted::incrementAndGet);
      }
      assertTrue(budget.used() <= 100_000);
    }
    assertEquals(0, quietEvicted.get());
  }

  @Test
  void aTenantThatAlwaysWaitsLosesItsAllowanceAndRegainsIt() {
    WaitAllowance allowance = new WaitAllowance();
    allowance.nanosLeft(System.nanoTime());
    long now = System.nanoTime();
    assertEquals(25 * MILLISECOND, allowance.nanosLeft(now));
    for (int i = 0; i < 10; i++) {
      long until = now + allowance.nanosLeft(now);
      allowance.charge(now, until);
      now = until;
    }
    assertTrue(allowance.nanosLeft(now) < 2 * MILLISECOND);
    assertEquals(25 * MILLISECOND, allowance.nanosLeft(now + 100 * MILLISECOND));
  }

  @Test
  void aTenantThatHasGoneKeepsNoShare() {
    CacheBudget budget = new CacheBudget(1 << 20);
    Tenant gone = new Tenant(null, budget).addTopic().addTopic();
    gone.cache.add(400_000, () -> {});
    gone.removeTopic();
    assertTrue(budget.used() > 400_000);
    gone.removeTopic();
    assertEquals(0, budget.used());
    budget.newShare().add(900_000, () -> {});
    assertTrue(budget.used() > 900_000);
  }
}
