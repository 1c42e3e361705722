package route

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// redrivePatience is how long to wait for dead letters that another consumer may have.
const redrivePatience = 5 * time.Second

// Redriven is what came of sending a route's dead letters through it again.
type Redriven struct {
	Route       string `json:"route"`
	Topic       string `json:"topic"`
	Letters     int    `json:"deadLetters"`
	FailedAgain int    `json:"failedAgain"` // each is a new dead letter
	Others      int    `json:"others"`      // messages on the topic that are not this route's, and stay
	Unseen      bool   `json:"unseen"`      // some did not come
}

// Print writes a sentence or a few.
func (r *Redriven) Print(w io.Writer) {
	fmt.Fprintf(w, "Dead letters sent through the route %s again: %d, from %s\n", r.Route, r.Letters, r.Topic)
	if r.FailedAgain > 0 {
		fmt.Fprintf(w, "Failed again, and stored as new dead letters: %d\n", r.FailedAgain)
	}
	if r.Others > 0 {
		fmt.Fprintf(w, "Not this route's, and left there: %d\n", r.Others)
	}
	if r.Unseen {
		fmt.Fprintf(w, "Some did not come. Stop the other consumers of the subscription %s, and run this again.\n", keeperSubscription)
	}
}

// Redrive applies a route to the dead letters that it has now. The source topic gets nothing, so its other subscriptions see no repeat.
func (s *Service) Redrive(ctx context.Context, route *spec.Route) (*Redriven, error) {
	report := &Redriven{Route: route.Name, Topic: route.DeadLetters.Topic.String()}
	ends, err := s.lastWaiting(ctx, report.Topic)
	if err != nil || len(ends) == 0 {
		return report, err
	}
	if err := CheckModels(ctx, route, s.Models, s.Log); err != nil {
		return nil, err
	}
	r, err := s.newRunner(route)
	if err != nil {
		return nil, err
	}
	defer r.close()
	letters, err := r.subscribe(ctx, sourceOptions{topic: report.Topic, subscription: keeperSubscription, kind: pulsar.Shared})
	if err != nil {
		return nil, err
	}
	r.begin()
	defer r.stopWork()
	defer context.AfterFunc(ctx, func() {
		r.stopTaking()
		time.AfterFunc(r.Drain, r.stopWork)
	})()
	if err := r.consume(&redriving{letters, route, ends, report}, report.Topic); !errors.Is(err, io.EOF) || r.sinks.pending > 0 {
		return nil, errors.Join(ctx.Err(), err)
	}
	report.FailedAgain = int(r.sinks.deadLetterCount.Load())
	return report, nil
}

// lastWaiting gives the last unacknowledged entry of each partition that has one.
func (s *Service) lastWaiting(ctx context.Context, topic string) (map[string]stored.Position, error) {
	ends := map[string]stored.Position{}
	partitions, err := s.admin.Partitions(ctx, topic)
	for i := 0; err == nil && i < len(partitions); i++ {
		var log *stored.Log
		var backlog stored.Backlog
		if log, err = stored.Describe(ctx, s.admin, partitions[i]); err == nil {
			backlog, err = log.Backlog(keeperSubscription)
		}
		if len(backlog) > 0 {
			ends[partitions[i]] = log.At(backlog[len(backlog)-1].End - 1)
		}
	}
	if admin.HasStatus(err, http.StatusNotFound) {
		err = nil
	}
	return ends, err
}

// redriving gives dead letters as the messages that they were, and [io.EOF] after the last.
type redriving struct {
	source
	route  *spec.Route
	ends   map[string]stored.Position // of the partitions that are not finished
	report *Redriven
}

func (s *redriving) Next(ctx context.Context, group []delivery) ([]delivery, error) {
	if len(s.ends) == 0 {
		return nil, io.EOF
	}
	waiting, cancel := context.WithTimeout(ctx, redrivePatience)
	defer cancel()
	came, err := s.source.Next(waiting, group)
	if s.report.Unseen = ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded); s.report.Unseen {
		return nil, io.EOF
	}
	for _, d := range came {
		m := d.Message()
		end, isOpen := s.ends[m.Topic()]
		order := stored.Position{Ledger: m.ID().LedgerID(), Entry: m.ID().EntryID()}.Compare(end)
		if order == 0 && d.EndsEntry() {
			delete(s.ends, m.Topic())
		}
		switch {
		case !isOpen || order > 0: // as is one that has just failed again
		case m.Properties()[propertyRoute] != s.route.Name:
			s.report.Others++
		default:
			s.report.Letters++
			group = append(group, redriven{d, s.restore(m)})
		}
	}
	return group, err
}

func (s *redriving) restore(m pulsar.Message) *original {
	all := m.Properties()
	o := &original{Message: m, topic: s.route.From, id: m.ID(), properties: maps.Clone(all), target: all[propertyTarget], address: all[propertyTopic]}
	for _, name := range []string{propertyRoute, propertyRule, propertyTarget, propertyTopic, propertyAttempts, propertyReason} {
		delete(o.properties, name)
	}
	// If the message had these before, they name another topic.
	if id, err := stored.ParseID(all[jms.OriginMessageID]); err == nil && jms.WithoutPartition(all[jms.RealTopic]) == jms.WithoutPartition(s.route.From) {
		o.topic, o.id = all[jms.RealTopic], originalID{pulsar.NewMessageID(id.Ledger, id.Entry, int32(max(id.Index, 0)), int32(id.Partition)), id.Index >= 0}
		delete(o.properties, jms.RealTopic)
		delete(o.properties, jms.OriginMessageID)
	}
	return o
}

type redriven struct {
	delivery
	message *original
}

func (r redriven) Message() pulsar.Message { return r.message }

// original is the message that a dead letter is a copy of.
type original struct {
	pulsar.Message
	topic           string
	id              pulsar.MessageID
	properties      map[string]string
	target, address string // of the action that failed
}

func (o *original) Topic() string                 { return o.topic }
func (o *original) ID() pulsar.MessageID          { return o.id }
func (o *original) Properties() map[string]string { return o.properties }

// narrow leaves only the action that failed. If the rules no longer lead to that, all is done again, so that nothing is lost.
func (o *original) narrow(steps []step) []step {
	isOther := func(s step) bool {
		to := s.target()
		return to == nil || to.Name != o.target || s.topic() != o.address
	}
	if !slices.ContainsFunc(steps, func(s step) bool { return !isOther(s) }) {
		return steps
	}
	return slices.DeleteFunc(steps, isOther)
}

type originalID struct {
	pulsar.MessageID
	isBatched bool
}

// BatchSize says only whether there were others.
func (id originalID) BatchSize() int32 {
	if id.isBatched {
		return 2
	}
	return 1
}
