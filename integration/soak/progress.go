package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/integration/soak/history"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// patience is how long the subscriptions that are behind may all stand still.
const patience = 30 * time.Second

// observe records how far each subscription has been acknowledged. It returns those that are behind, and whether any moved.
func (r *run) observe(ctx context.Context) (behind []*subscription, moved bool) {
	for _, t := range r.topics {
		var stats struct {
			Cursors map[string]struct{ MarkDeletePosition string }
		}
		r.noteTrouble(r.admin.Call(ctx, http.MethodGet, admin.TopicPath(t.fullName)+"/internalStats", nil, &stats))
		for _, s := range r.subscriptions {
			if s.topic != t {
				continue
			}
			var through history.Position
			_, err := fmt.Sscanf(stats.Cursors[s.storedName()].MarkDeletePosition, "%d:%d", &through.Ledger, &through.Entry)
			if err != nil || !through.Covers(t.last) {
				behind = append(behind, s)
			}
			s.note(func(record *history.Subscription, now time.Duration) {
				if past := record.Progress; err == nil && (len(past) == 0 || past[len(past)-1].Through != through) {
					record.Progress, moved = append(record.Progress, history.Progress{Through: through, At: now}), true
				}
			})
		}
	}
	return behind, moved
}

// catchUp waits until all that was sent is acknowledged, so that no later fault can cure a stall unseen.
// It returns the subscriptions that stalled.
func (r *run) catchUp(ctx context.Context) []*subscription {
	for lastMove := time.Now(); ; pause(ctx, 100*time.Millisecond) {
		behind, moved := r.observe(ctx)
		if moved {
			lastMove = time.Now()
		}
		if len(behind) == 0 || time.Since(lastMove) > patience || ctx.Err() != nil {
			return behind
		}
	}
}

// reconnectAfterOthersFaults restarts the consumers of stalled subscriptions that have no filter, or that show pulsar-client-go's
// own fault: it subscribes twice, and discards what arrives in between. It returns whether there were any.
func (r *run) reconnectAfterOthersFaults(ctx context.Context, stalled []*subscription, logBefore map[*harness.Cluster]int) (found bool) {
	for _, s := range stalled {
		if s.control || !s.ourClient && r.subscribedTwice(s, logBefore) {
			found, r.discards = true, append(r.discards, "reconnected after a fault that needs no filter: "+r.describeStall(ctx, s))
			r.reconnect(func(c *consumer) bool { return c.subscription == s })
		}
	}
	return found
}

func (r *run) logLengths() map[*harness.Cluster]int {
	lengths := map[*harness.Cluster]int{}
	for _, broker := range r.brokers {
		lengths[broker] = len(broker.Log())
	}
	return lengths
}

// subscribedTwice asks the brokers' logs, since the permits that were sent twice may all be spent on what was discarded.
func (r *run) subscribedTwice(s *subscription, logBefore map[*harness.Cluster]int) bool {
	name := fmt.Sprintf("{topic=%s, name=%s}", s.topic.fullName, s.name)
	for broker, from := range logBefore {
		for line := range strings.Lines(broker.Log()[from:]) {
			if strings.Contains(line, "Consumer with the same id is already created") && strings.Contains(line, name) {
				return true
			}
		}
	}
	return false
}

// describeStall returns the broker's view of a subscription.
func (r *run) describeStall(ctx context.Context, s *subscription) string {
	var stats struct {
		Subscriptions map[string]struct {
			MsgBacklog, UnackedMessages, MsgInReplay int
			Consumers                                []struct{ AvailablePermits, UnackedMessages int }
		}
	}
	var internal struct {
		Cursors map[string]struct {
			MarkDeletePosition, ReadPosition, IndividuallyDeletedMessages string
			WaitingReadOp, SubscriptionHavePendingRead                    bool
		}
	}
	path := admin.TopicPath(s.topic.fullName)
	r.noteTrouble(r.admin.Call(ctx, http.MethodGet, path+"/stats?getPreciseBacklog=true", nil, &stats))
	r.noteTrouble(r.admin.Call(ctx, http.MethodGet, path+"/internalStats", nil, &internal))
	cursor := internal.Cursors[s.storedName()]
	cursor.IndividuallyDeletedMessages = fmt.Sprintf("%.200s", cursor.IndividuallyDeletedMessages)
	return fmt.Sprintf("%s stalled before %v: %+v %+v", s.record.Name, s.topic.last, stats.Subscriptions[s.storedName()], cursor)
}
