package receive

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/transaction"
)

var (
	errVoid  = errors.New("a consumer has reconnected since it received one of the messages")
	errTwice = errors.New("the broker has sent one of the messages twice")
)

// transacts is false where nothing would come again after a crash.
func (p *partition) transacts() bool {
	return p.consumer.InTransactions && p.consumer.Durable && jms.IsPersistent(p.topic)
}

// IsVoid reports whether no transaction may take the message, since the broker sends it again.
func (d *Delivery) IsVoid() bool { return d.partition.transacts() && d.from.IsLost() }

// CheckUnit fails for deliveries that no transaction could acknowledge. Repeat them then.
func CheckUnit(deliveries []*Delivery) error {
	if slices.ContainsFunc(deliveries, (*Delivery).IsVoid) {
		return errVoid
	}
	return nil
}

// AcknowledgeIn has a transaction hold the acknowledgements. Then call [Committed] or [Aborted].
func AcknowledgeIn(ctx context.Context, t *transaction.Transaction, deliveries []*Delivery) error {
	var partitions errgroup.Group
	partitions.SetLimit(parallelOpens)
	for p, its := range byPartition(deliveries) {
		if !p.transacts() {
			continue
		}
		partitions.Go(func() error {
			acks, err := acksOf(its)
			if err == nil {
				err = t.AddSubscription(ctx, p.topic, p.consumer.Name)
			}
			if err == nil {
				err = its[0].from.AcknowledgeIn(ctx, t.ID, acks)
			}
			return err
		})
	}
	return partitions.Wait()
}

// acksOf names only the deliveries' own members, since two transactions that both took another would conflict.
func acksOf(deliveries []*Delivery) (acks []intact.Ack, err error) {
	at := map[intact.Position]int{}
	for _, d := range deliveries {
		if d.from != deliveries[0].from {
			return nil, errVoid
		}
		i, isKnown := at[d.position]
		if !isKnown {
			i, at[d.position] = len(acks), len(acks)
			for _, position := range d.positions() {
				acks = append(acks, intact.Ack{Position: position})
			}
		}
		if d.batch == nil {
			if isKnown {
				return nil, errTwice
			}
			continue
		}
		if !isKnown {
			acks[i].Pending, acks[i].Size = allPending(len(d.batch.states)), len(d.batch.states)
		}
		word, bit := &acks[i].Pending[d.index/64], uint64(1)<<(d.index%64)
		if *word&bit == 0 {
			return nil, errTwice
		}
		*word &^= bit
	}
	for i := range acks {
		if !slices.ContainsFunc(acks[i].Pending, func(word uint64) bool { return word != 0 }) {
			acks[i].Pending = nil
		}
	}
	return acks, nil
}

// Committed settles the deliveries of a transaction that has taken effect.
func Committed(deliveries []*Delivery) {
	for _, d := range deliveries {
		if d.partition.transacts() {
			d.settle(committed, 0)
		} else {
			d.Ack()
		}
	}
}

// Aborted is for a transaction that has failed, or may have, after [AcknowledgeIn]. The broker alone knows
// which of its messages are still due, so their partitions start again from it. Repeat the deliveries for the others.
func Aborted(deliveries []*Delivery) {
	for _, d := range deliveries {
		if d.partition.transacts() {
			d.from.Abandon()
		}
	}
}
