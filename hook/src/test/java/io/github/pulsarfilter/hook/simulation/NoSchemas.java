package io.github.pulsarfilter.hook.simulation;

import io.github.pulsarfilter.hook.broker.SchemaRegistry;
import io.github.pulsarfilter.hook.broker.SchemaRegistry.Fetched;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The registry of a broker whose topics never have a schema. */
final class NoSchemas implements SchemaRegistry {
  private static final Fetched NONE = new Fetched(null, () -> true, List.of());

  @Override
  public String nameOf(String topic) {
    return topic;
  }

  @Override
  public void sawVersionOf(String topic) {}

  @Override
  public CompletableFuture<Fetched> fetch(String topic, long version) {
    return CompletableFuture.completedFuture(NONE);
  }

  @Override
  public Fetched noneAtOnce(String topic) {
    return NONE;
  }

  @Override
  public Object stateOf(String topic) {
    return NONE;
  }

  @Override
  public boolean isLasting(Throwable cause) {
    return true;
  }
}
