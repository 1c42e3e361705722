package client

import (
	"context"
	"fmt"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/transaction"
)

// coordinators remembers whether the cluster has transactions, so that all of a session goes by one answer.
type coordinators struct {
	mutex   sync.Mutex
	isKnown bool
	found   *transaction.Coordinators // nil if commits are emulated
}

func (c *coordinators) get() *transaction.Coordinators {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.found
}

// IsAtomic reports whether the session's commits go through the broker's transaction coordinator.
// That is known once it has a producer or a consumer.
func (s *Session) IsAtomic() bool {
	return s.mode == Transacted && s.connection.coordinators.get() != nil
}

// usesCoordinator asks the broker of a destination, since the role may not be allowed to look up any other.
func (s *Session) usesCoordinator(ctx context.Context, a *address) (_ bool, err error) {
	c := s.connection
	if s.mode != Transacted || c.config.EmulateTransactions {
		return false, nil
	}
	known := &c.coordinators
	known.mutex.Lock()
	defer known.mutex.Unlock()
	if known.isKnown {
		return known.found != nil, nil
	}
	topic := fullName("transactions", a.namespace)
	if len(a.topics) > 0 {
		topic = a.topics[0]
	}
	if known.found, err = transaction.Find(ctx, c.cluster, topic); err != nil {
		return false, fmt.Errorf("client: find the transaction coordinator: %w; Config.EmulateTransactions goes without it", err)
	}
	if known.isKnown = true; known.found == nil {
		c.config.Logger.Warn("the broker has transactionCoordinatorEnabled=false, so commits are emulated: they lose nothing, " +
			"but are not atomic. Config.EmulateTransactions accepts that quietly")
	}
	return known.found != nil, nil
}
