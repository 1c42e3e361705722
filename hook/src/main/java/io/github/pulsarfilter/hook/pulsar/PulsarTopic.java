package io.github.pulsarfilter.hook.pulsar;

import io.github.pulsarfilter.hook.broker.Ledgers;
import io.github.pulsarfilter.hook.broker.Subscription;
import io.github.pulsarfilter.hook.broker.Topic;
import io.github.pulsarfilter.hook.model.Position;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.bookkeeper.mledger.AsyncCallbacks.UpdatePropertiesCallback;
import org.apache.bookkeeper.mledger.ManagedLedger;
import org.apache.bookkeeper.mledger.ManagedLedgerException;
import org.apache.bookkeeper.mledger.impl.ManagedLedgerImpl;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.client.api.transaction.TxnID;
import org.apache.pulsar.common.naming.TopicName;

/** A view of the broker's topic. Its managed ledger stores its properties. */
record PulsarTopic(org.apache.pulsar.broker.service.Topic inner) implements Topic {
  static final class Transactions {
    static final Member IS_ABORTED =
        Member.method(PersistentTopic.class, "isTxnAborted", TxnID.class, Positions.TYPE);
  }

  /** The broker holds a lock through a write's callback, and a write that meets it waits 100 ms. */
  private static final Executor SOON = CompletableFuture.delayedExecutor(1, TimeUnit.MILLISECONDS);

  private ManagedLedger ledger() {
    return inner instanceof PersistentTopic persistent ? persistent.getManagedLedger() : null;
  }

  @Override
  public String name() {
    return inner.getName();
  }

  @Override
  public String tenant() {
    return TopicName.get(name()).getTenant();
  }

  @Override
  public boolean isPersistent() {
    return inner.isPersistent();
  }

  @Override
  public boolean isPartition() {
    return TopicName.get(name()).isPartitioned();
  }

  @Override
  public String schemaOwner() {
    return inner instanceof PersistentTopic persistent
        ? persistent.getShadowSourceTopic().map(TopicName::toString).orElse(name())
        : name();
  }

  @Override
  public Ledgers ledgers() {
    return ledger() != null && ledger().getClass() == ManagedLedgerImpl.class
        ? new PulsarLedgers((PersistentTopic) inner)
        : null;
  }

  @Override
  public Subscription subscription(String name) {
    var found = inner.getSubscription(name);
    return found != null ? new PulsarSubscription(found) : null;
  }

  /** The broker asks the same only after the filter, and discards the entry only if accepted. */
  @Override
  public boolean isAborted(UUID transaction, Position position) {
    TxnID id =
        new TxnID(transaction.getMostSignificantBits(), transaction.getLeastSignificantBits());
    return Probes.TRANSACTIONS
        && isPersistent()
        && Transactions.IS_ABORTED.<Boolean>call(inner, id, Positions.of(position));
  }

  @Override
  public boolean mayWriteProperties() {
    return Probes.PROPERTIES
        && ledger() instanceof ManagedLedgerImpl ledger
        && !ledger.getState().name().matches("Closed|Fenced.*");
  }

  @Override
  public String property(String key) {
    return ledger().getProperties().getOrDefault(key, "");
  }

  @Override
  public CompletableFuture<Void> setProperty(String key, String value) {
    return CompletableFuture.completedFuture(null)
        .thenComposeAsync(unused -> write(key, value), SOON);
  }

  private CompletableFuture<Void> write(String key, String value) {
    if (!mayWriteProperties()) {
      throw new IllegalStateException("the topic has closed");
    }
    CompletableFuture<Void> stored = new CompletableFuture<>();
    UpdatePropertiesCallback callback =
        new UpdatePropertiesCallback() {
          @Override
          public void updatePropertiesComplete(Map<String, String> properties, Object context) {
            stored.complete(null);
          }

          @Override
          public void updatePropertiesFailed(ManagedLedgerException cause, Object context) {
            stored.completeExceptionally(cause);
          }
        };
    if (value.isEmpty()) {
      ledger().asyncDeleteProperty(key, callback, null);
    } else {
      ledger().asyncSetProperty(key, value, callback, null);
    }
    return stored;
  }
}
