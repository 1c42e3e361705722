// Package transaction speaks to Pulsar's transaction coordinators. The library's own client cannot abort after
// a failed send, does not follow a coordinator that moves, and cannot acknowledge a part of a batch.
package transaction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// assignTopic has a partition for each coordinator, and that runs on its broker.
const assignTopic = "persistent://pulsar/system/transaction_coordinator_assign"

// The numbers in ServerError that matter here.
const codeNotReady, codeNoCoordinator, codeNotFound = 6, 20, 24

// ErrInDoubt says that a commit was sent, and that its outcome is not known.
var ErrInDoubt = errors.New("the coordinator has not confirmed the commit")

var errNoneYet = errors.New("the cluster has none yet; see pulsar initialize-transaction-coordinator-metadata")

// Coordinators are a cluster's. They are safe for concurrent use.
type Coordinators struct {
	connection *connection.Connection
	brokers    []atomic.Pointer[intact.Broker] // nil until it is looked up
	turn       atomic.Uint64
}

// Find asks the broker of some topic that the caller may use. It gives nil if that has no transactions.
func Find(ctx context.Context, c *connection.Connection, topic string) (*Coordinators, error) {
	began := time.Now()
	for pause := connection.NextRetry(0); ; pause = connection.NextRetry(pause) {
		broker, err := connection.Reach(ctx, c, func() (*intact.Broker, error) { return intact.BrokerOf(ctx, c.Library, topic) }, nil)
		if err != nil {
			return nil, err
		}
		// Only a broker without transactions refuses the command itself. Any other answers, even if it is not that coordinator.
		if err = broker.Request(ctx, "TC_CLIENT_CONNECT_REQUEST", map[string]any{"tcId": 0}, new(any)); err == nil {
			var partitions []string
			if partitions, err = c.Partitions(ctx, assignTopic); err == nil && partitions[0] != assignTopic {
				return &Coordinators{connection: c, brokers: make([]atomic.Pointer[intact.Broker], len(partitions))}, nil
			}
			err = cmp.Or(err, errNoneYet)
		} else if strings.Contains(err.Error(), "NotAllowedError") {
			return nil, nil
		}
		if connection.IsDenied(err) || time.Since(began) > c.OperationTimeout || wait.For(ctx, pause) != nil {
			return nil, err
		}
	}
}

// answer is what the coordinators' answers have in common.
type answer struct {
	Error          *int
	Message        string
	TxnidLeastBits uint64 `json:",string"`
}

type refusal struct {
	code    int
	message string
}

func (r *refusal) Error() string { return "the transaction coordinator says: " + r.message }

func send(ctx context.Context, broker *intact.Broker, kind string, arguments map[string]any) (answer, error) {
	var whole struct{ TcClientConnectResponse, NewTxnResponse, AddPartitionToTxnResponse, AddSubscriptionToTxnResponse, EndTxnResponse *answer }
	if err := broker.Request(ctx, kind, arguments, &whole); err != nil {
		return answer{}, err
	}
	for _, a := range []*answer{whole.TcClientConnectResponse, whole.NewTxnResponse, whole.AddPartitionToTxnResponse, whole.AddSubscriptionToTxnResponse, whole.EndTxnResponse} {
		if a != nil && a.Error != nil {
			return *a, &refusal{*a.Error, a.Message}
		} else if a != nil {
			return *a, nil
		}
	}
	return answer{}, intact.ErrUnknownRelease
}

func (c *Coordinators) brokerOf(ctx context.Context, coordinator uint64) (*intact.Broker, error) {
	if known := c.brokers[coordinator].Load(); known != nil {
		return known, nil
	}
	broker, err := intact.BrokerOf(ctx, c.connection.Library, jms.PartitionName(assignTopic, int(coordinator)))
	if err != nil {
		return nil, err
	}
	if _, err := send(ctx, broker, "TC_CLIENT_CONNECT_REQUEST", map[string]any{"tcId": coordinator}); err != nil {
		return nil, fmt.Errorf("the transaction coordinator cannot be reached: %s", err.Error()) // no refusal of the request itself
	}
	c.brokers[coordinator].Store(broker)
	return broker, nil
}

// request tries until the coordinator answers. It also reports whether an earlier try may have had an effect.
func (c *Coordinators) request(ctx context.Context, coordinator uint64, kind string, arguments map[string]any) (a answer, isRepeat bool, err error) {
	for pause := connection.NextRetry(0); ; pause = connection.NextRetry(pause) {
		var broker *intact.Broker
		if broker, err = c.brokerOf(ctx, coordinator); err == nil {
			a, err = send(ctx, broker, kind, arguments)
			refused, isRefused := errors.AsType[*refusal](err)
			if err == nil || isRefused && refused.code != codeNotReady && refused.code != codeNoCoordinator {
				return a, isRepeat, err
			}
			isRepeat = true
		}
		if c.brokers[coordinator].Store(nil); wait.For(ctx, pause) != nil {
			return a, isRepeat, err
		}
	}
}

// Transaction is safe for concurrent use.
type Transaction struct {
	ID           intact.TransactionID
	coordinators *Coordinators
	deadline     time.Time // the coordinator does not abort it before this
	partitions   sync.Map  // those that have been added
}

// Begin starts a transaction that the coordinator aborts after the timeout.
func (c *Coordinators) Begin(ctx context.Context, timeout time.Duration) (*Transaction, error) {
	t := &Transaction{coordinators: c, deadline: time.Now().Add(timeout)}
	t.ID.Most = c.turn.Add(1) % uint64(len(c.brokers))
	// Whatever its name says, the broker reads milliseconds.
	a, _, err := c.request(ctx, t.ID.Most, "NEW_TXN", map[string]any{"tcId": t.ID.Most, "txnTtlSeconds": timeout.Milliseconds()})
	t.ID.Least = a.TxnidLeastBits
	return t, err
}

func (t *Transaction) request(ctx context.Context, kind, key string, value any) (isRepeat bool, err error) {
	_, isRepeat, err = t.coordinators.request(ctx, t.ID.Most, kind, map[string]any{"txnidMostBits": t.ID.Most, "txnidLeastBits": t.ID.Least, key: value})
	return isRepeat, err
}

// AddPartition must come before the first send to it.
func (t *Transaction) AddPartition(ctx context.Context, partition string) error {
	if _, isAdded := t.partitions.Load(partition); isAdded {
		return nil
	}
	_, err := t.request(ctx, "ADD_PARTITION_TO_TXN", "partitions", []string{partition})
	if err == nil {
		t.partitions.Store(partition, true)
	}
	return err
}

// AddSubscription must come before the first acknowledgement on it.
func (t *Transaction) AddSubscription(ctx context.Context, partition, name string) error {
	_, err := t.request(ctx, "ADD_SUBSCRIPTION_TO_TXN", "subscription", []map[string]string{{"topic": partition, "subscription": name}})
	return err
}

// Commit may give [ErrInDoubt].
func (t *Transaction) Commit(ctx context.Context) error {
	isRepeat, err := t.request(ctx, "END_TXN", "txnAction", "COMMIT")
	refused, isRefused := errors.AsType[*refusal](err)
	isForgotten := isRefused && refused.code == codeNotFound
	switch {
	case err == nil, isForgotten && isRepeat && time.Now().Before(t.deadline): // so it has ended, and only our commit could end it
		return nil
	case isRepeat, !isForgotten: // the coordinator may have noted the commit before it failed
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return err
}

// Abort need not succeed, since the timeout does the same.
func (t *Transaction) Abort(ctx context.Context) error {
	_, err := t.request(ctx, "END_TXN", "txnAction", "ABORT")
	return err
}
