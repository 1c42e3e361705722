package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"
)

// Receive waits for the next message that the selectors select and that has not expired.
func (c *Consumer) Receive(ctx context.Context) (*Message, error) {
	d, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	return c.handOut(d), nil
}

// TryReceive returns a message that has been prefetched, or nil at once if there is none.
func (c *Consumer) TryReceive() (*Message, error) {
	if err := c.source.Err(); err != nil {
		return nil, own(err)
	}
	if d := c.source.Poll(); d != nil {
		return c.handOut(&delivery{Delivery: d, consumer: c}), nil
	}
	return nil, nil
}

func (c *Consumer) handOut(d *delivery) *Message {
	c.session.note(d)
	c.finish(d)
	return d.message()
}

// Messages yields what [Consumer.Receive] gives. It ends quietly when the consumer is closed, and
// with an error when the context ends or the consumer cannot go on. With [AutoAck] or [DupsOKAck]
// a message is acknowledged when the loop's body has finished with it, by break or return too, unless it was handed back.
func (c *Consumer) Messages(ctx context.Context) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for more := true; more; {
			d, err := c.next(ctx)
			if err != nil {
				if !errors.Is(err, ErrClosed) {
					yield(nil, err)
				}
				return
			}
			more = c.show(ctx, yield, d)
		}
	}
}

func (c *Consumer) show(ctx context.Context, yield func(*Message, error) bool, d *delivery) bool {
	c.session.note(d)
	returned := false
	defer func() {
		if returned {
			c.finish(d)
		} else if c.session.mode.isAutomatic() {
			_ = c.undo(ctx, d) // the panic says more
		}
	}()
	more := yield(d.message(), nil)
	returned = true
	return more
}

// Listen calls the listener with one message after another. It returns nil when the consumer is
// closed, and an error when the context ends or the consumer cannot go on.
//
// If the listener returns an error or panics, its message is handed back, or a [Transacted] session
// is rolled back and waits for the redelivery delay. If not, [AutoAck] and [DupsOKAck] acknowledge it; in the other modes that is for
// the listener to do. With [ClientAck] or Transacted, a session's listeners take turns.
func (c *Consumer) Listen(ctx context.Context, listener func(context.Context, *Message) error) error {
	for {
		d, err := c.next(ctx)
		if errors.Is(err, ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		if c.call(ctx, listener, d) != nil && c.session.mode == Transacted {
			select { // a rollback delivers again at once
			case <-time.After(c.plan.backoff.after(d.Count())):
			case <-ctx.Done():
			case <-c.source.Done():
			}
		}
	}
}

func (c *Consumer) call(ctx context.Context, listener func(context.Context, *Message) error, d *delivery) (failure error) {
	s := c.session
	if s.mode.isCollective() {
		s.listening.Lock()
		defer s.listening.Unlock()
	}
	s.note(d)
	m, failure := d.message(), errPanic
	defer func() {
		if failure == nil {
			c.finish(d)
			return
		}
		s.connection.config.Logger.Warn("a listener failed", "destination", c.plan.destination, "id", m.ID,
			"deliveries", m.DeliveryCount, "error", errors.Join(failure, c.undo(ctx, d)))
	}()
	return listener(ctx, m)
}

var errPanic = errors.New("it panicked")

// undo has a message that was not handled come again, so that no later acknowledgement covers it.
func (c *Consumer) undo(ctx context.Context, d *delivery) error {
	if c.session.mode == Transacted {
		return c.session.Rollback(ctx)
	}
	if d.claim() != nil {
		d.release()
		return nil
	}
	return d.fail(ctx)
}

// finish acknowledges a message where the mode does that. If that fails, it comes again.
func (c *Consumer) finish(d *delivery) {
	if !c.session.mode.isAutomatic() {
		return
	}
	if d.claim() == nil {
		d.Ack()
	}
	d.release()
}

func (c *Consumer) next(ctx context.Context) (*delivery, error) {
	d, err := c.source.Next(ctx)
	if err != nil {
		return nil, cmp.Or(own(c.source.Err()), err)
	}
	return &delivery{Delivery: d, consumer: c}, nil
}
