package integration

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// subscriptionBooks is what the broker believes of a subscription's consumers.
type subscriptionBooks struct {
	UnackedMessages int
	Consumers       []consumerBooks
}

type consumerBooks struct {
	AvailablePermits, UnackedMessages int
	BlockedConsumerOnUnackedMsgs      bool
	Address, ConnectedSince           string
}

// booksWhen waits for a condition, and fails at once if a consumer has more permits than its receiver queue holds.
func (s *scene) booksWhen(subscription string, holds func(subscriptionBooks) bool) (books subscriptionBooks) {
	s.Helper()
	s.until(func() error {
		var stats struct{ Subscriptions map[string]subscriptionBooks }
		if err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats); err != nil {
			return err
		}
		books = stats.Subscriptions[subscription]
		if slices.ContainsFunc(books.Consumers, func(c consumerBooks) bool { return c.AvailablePermits > receiverQueue }) {
			s.Fatalf("subscription %s has surplus permits: %+v", subscription, books)
		}
		if len(books.Consumers) == 0 || !holds(books) {
			return fmt.Errorf("subscription %s has %+v", subscription, books)
		}
		return nil
	})
	return books
}

// unacknowledged waits until the broker counts so many messages, both for a shared "sub" and over its consumers.
func (s *scene) unacknowledged(want int) {
	s.Helper()
	s.booksWhen("sub", func(books subscriptionBooks) bool {
		sum := 0
		for _, consumer := range books.Consumers {
			sum += consumer.UnackedMessages
		}
		return sum == want && books.UnackedMessages == want
	})
}

// settled waits until the broker holds nothing for a subscription, and each consumer has the permits that it
// means to have: its receiver queue, less the half that a client may keep back.
func (s *scene) settled(subscription string) {
	s.Helper()
	s.drained(subscription)
	s.booksWhen(subscription, func(books subscriptionBooks) bool {
		return books.UnackedMessages == 0 && !slices.ContainsFunc(books.Consumers, func(c consumerBooks) bool {
			return c.UnackedMessages != 0 || c.BlockedConsumerOnUnackedMsgs || c.AvailablePermits < receiverQueue/2
		})
	})
}

// reconnecting waits until the one consumer of "sub" is back from an interruption.
func (s *scene) reconnecting(interrupt func()) {
	s.Helper()
	before := s.booksWhen("sub", func(subscriptionBooks) bool { return true }).Consumers[0]
	interrupt()
	s.booksWhen("sub", func(books subscriptionBooks) bool {
		return len(books.Consumers) == 1 && (books.Consumers[0].Address != before.Address || books.Consumers[0].ConnectedSince != before.ConnectedSince)
	})
}
