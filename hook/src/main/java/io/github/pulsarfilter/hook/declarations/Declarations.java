package io.github.pulsarfilter.hook.declarations;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import io.github.pulsarfilter.hook.broker.DeclarationStore;
import io.github.pulsarfilter.hook.broker.Scheduler;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.model.Keys;
import io.github.pulsarfilter.hook.telemetry.SubscriptionLog;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/**
 * Keeps each subscription's properties as its namespace declares them. They are stored, and not
 * only applied, since clients that check for themselves read them there.
 *
 * <p>A new consumer's first permits, and a Reader's last message id, wait until the two agree. So
 * does dropping early, since a selector may have been widened while no broker had the topic.
 */
public final class Declarations {
  public static final long TICK_MILLIS = 500;

  /** A write fails if it meets the broker's own write of the cursor. */
  private static final int MAX_TRIES = 6;

  private static final long RETRY_MILLIS = 50;
  private static final int MAX_WRITES_OF_TICKS = 256;
  private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

  /** What a subscription was last found to agree with. Both are compared by identity. */
  private record Agreed(String declarations, Map<String, String> properties) {}

  private final DeclarationStore store;
  private final Scheduler scheduler;
  private final LoadingCache<String, Optional<List<Declaration>>> parsed =
      CacheBuilder.newBuilder().weakKeys().build(CacheLoader.from(Declarations::parse));
  private final Map<Subscription, Agreed> agreed = new ConcurrentHashMap<>();
  private final Map<Subscription, CompletableFuture<Void>> writes = new ConcurrentHashMap<>();

  public Declarations(DeclarationStore store, Scheduler scheduler) {
    this.store = store;
    this.scheduler = scheduler;
  }

  private static Optional<List<Declaration>> parse(String text) {
    try {
      return Optional.of(Declaration.parseAll(text));
    } catch (IllegalArgumentException e) {
      LoggerFactory.getLogger(Declarations.class)
          .error(
              "filterd: a namespace's property filterd.filters cannot be read, so its subscriptions"
                  + " stay as they are; run filterd apply --prune: {}",
              SubscriptionLog.printable(String.valueOf(e.getMessage())));
      return Optional.empty();
    }
  }

  /** Reaches the subscriptions that no new consumer does. */
  public void tick() {
    List<Subscription> all = store.subscriptions();
    if (!agreed.isEmpty()) {
      agreed.keySet().retainAll(new HashSet<>(all));
    }
    for (Subscription each : all) {
      if (writes.size() < MAX_WRITES_OF_TICKS && !writes.containsKey(each)) {
        apply(each);
      }
    }
  }

  /** Whether its properties are known to be as declared, and so to be fit to drop by. */
  public boolean agreesWith(Subscription subscription) {
    CompletableFuture<Void> applied = apply(subscription);
    return applied.isDone() && !applied.isCompletedExceptionally();
  }

  /** It is done at once for one that agrees already, as almost all do. */
  public CompletableFuture<Void> apply(Subscription subscription) {
    return apply(subscription, MAX_TRIES);
  }

  private CompletableFuture<Void> apply(Subscription subscription, int tries) {
    return store
        .declarationsFor(subscription.topic())
        .thenCompose(
            text -> {
              CompletableFuture<Void> earlier = writes.get(subscription);
              Map<String, String> wanted = earlier == null ? changeFor(subscription, text) : null;
              if (earlier == null && wanted == null) {
                return DONE;
              } else if (tries == 0) {
                throw new IllegalStateException("its declared selector cannot be stored");
              }
              return (earlier != null ? earlier : write(subscription, wanted))
                  .thenCompose(ended -> apply(subscription, tries - 1));
            });
  }

  /** Returns null if its properties are as they should be. */
  private Map<String, String> changeFor(Subscription subscription, String text) {
    Map<String, String> properties = subscription.properties();
    boolean wasDeclared = properties.containsKey(Keys.DECLARED);
    Agreed last = agreed.get(subscription);
    if ((text.isEmpty() && !wasDeclared)
        || (last != null && last.declarations == text && last.properties == properties)) {
      return null;
    }
    Map<String, String> wanted = new HashMap<>(properties);
    Optional<List<Declaration>> all = parsed.getUnchecked(text);
    Declaration declaration = all.map(each -> find(each, subscription)).orElse(null);
    if (declaration != null || (wasDeclared && all.isPresent())) {
      wanted.keySet().removeIf(Keys::isDeclarable);
      wanted.putAll(declaration != null ? declaration.properties() : Map.of());
    }
    if (!wanted.equals(properties)) {
      return wanted;
    }
    agreed.put(subscription, new Agreed(text, properties));
    return null;
  }

  /** Compaction, and our own commands, must read every message. */
  private Declaration find(List<Declaration> all, Subscription subscription) {
    String topic = store.nameOf(subscription.topic());
    String name = subscription.name();
    if (topic == null
        || name.equals(Keys.COMPACTION)
        || (name.startsWith(Keys.COMMANDS_CURSOR) && !subscription.cursor().isDurable())) {
      return null;
    }
    return all.stream().filter(each -> each.matches(topic, name)).findFirst().orElse(null);
  }

  /** One at a time for each, so that an old one cannot land last. The result does not fail. */
  private CompletableFuture<Void> write(Subscription subscription, Map<String, String> wanted) {
    CompletableFuture<Void> ended = new CompletableFuture<>();
    CompletableFuture<Void> earlier = writes.putIfAbsent(subscription, ended);
    if (earlier != null) {
      return earlier;
    }
    Runnable end =
        () -> {
          writes.remove(subscription);
          ended.complete(null);
        };
    DONE.thenCompose(unused -> store.store(subscription, wanted))
        .whenComplete(
            (stored, failure) -> {
              if (failure == null) {
                end.run();
              } else {
                scheduler.after(RETRY_MILLIS, end);
              }
            });
    return ended;
  }
}
