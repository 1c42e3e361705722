package route

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Rehearsal shows what the routes of a file would do to recent messages.
type Rehearsal struct {
	Routes []RehearsedRoute `json:"routes"`
}

// RehearsedRoute is one route's part of a [Rehearsal].
type RehearsedRoute struct {
	Name             string             `json:"name"`
	Topic            string             `json:"topic"`
	BrokerSelector   string             `json:"brokerSelector,omitempty"`
	NoBrokerSelector string             `json:"noBrokerSelector,omitempty"`
	Messages         []RehearsedMessage `json:"messages"`
	Vetting          []VettedRule       `json:"vetting"`
	Notes            []string           `json:"notes,omitempty"` // on what could not be read for that
}

// RehearsedMessage is what would become of one message.
type RehearsedMessage struct {
	ID          string            `json:"id"`
	Published   time.Time         `json:"published"`
	Key         string            `json:"key,omitempty"`
	Outcome     string            `json:"outcome"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Actions     []string          `json:"actions"`
}

// Rehearse applies the rules to the last messages of each route's topic. It creates, sends and acknowledges nothing.
func (s *Service) Rehearse(ctx context.Context, file *spec.File, last int) (*Rehearsal, error) {
	report := new(Rehearsal)
	for _, route := range file.Routes {
		r := RehearsedRoute{Name: route.Name, Topic: route.From, Messages: []RehearsedMessage{}}
		r.BrokerSelector, r.NoBrokerSelector = s.brokerSelector(route)
		if err := CheckModels(ctx, route, s.Models, s.Log); err != nil {
			return nil, err
		}
		partitions, err := s.admin.Partitions(ctx, route.From)
		for i := 0; err == nil && i < len(partitions); i++ {
			var messages []RehearsedMessage
			messages, err = s.rehearse(ctx, route, partitions[i], last)
			r.Messages = append(r.Messages, messages...)
		}
		if err != nil && !admin.HasStatus(err, http.StatusNotFound) { // another route may be yet to fill it
			return nil, fmt.Errorf("the route %s: %w", route.Name, err)
		}
		slices.SortStableFunc(r.Messages, func(a, b RehearsedMessage) int { return a.Published.Compare(b.Published) })
		r.Messages = r.Messages[max(0, len(r.Messages)-last):]
		var evidence operator.Evidence
		if hasConditions(route) {
			evidence = s.gather(ctx, route.From)
		}
		if r.Vetting, err = vetRules(ctx, route, s.Models, evidence); err != nil {
			return nil, fmt.Errorf("the route %s: %w", route.Name, err)
		}
		for _, v := range r.Vetting {
			v.RefuseNeverTrue()
		}
		r.Notes = evidence.Notes
		report.Routes = append(report.Routes, r)
	}
	return report, nil
}

func (s *Service) rehearse(ctx context.Context, route *spec.Route, partition string, last int) ([]RehearsedMessage, error) {
	log, err := stored.Describe(ctx, s.admin, partition)
	if admin.HasStatus(err, http.StatusNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	p, err := newPlanner(route, partition, s.Models)
	if err != nil {
		return nil, err
	}
	unexpired, err := subscription.NewFilter(subscription.Settings{Consumer: map[string]string{jms.KeyFiltering: "true"}})
	if err != nil {
		return nil, err
	}
	reader := stored.Reader{Admin: s.admin, Client: s.library, Patience: subscribePatience}
	return stored.Newest(ctx, reader, log, last, func(m stored.Message) RehearsedMessage { return rehearseMessage(p, unexpired, m) })
}

func rehearseMessage(p *planner, unexpired *subscription.Filter, m stored.Message) RehearsedMessage {
	r := RehearsedMessage{ID: m.ID.String(), Published: m.Published.UTC(), Key: m.Key, Annotations: map[string]string{}}
	only := func(outcome, action string) RehearsedMessage {
		r.Outcome, r.Actions = outcome, []string{action}
		return r
	}
	if m.Encrypted {
		return only("encrypted", "leave unacknowledged: a route cannot decrypt")
	}
	if _, decision := unexpired.Message(m.Message, time.Now().UnixMilli()); decision.Drop.Has(0) {
		return only("expired", "drop")
	}
	made, err := p.apply(m.Message, time.Now())
	if err != nil {
		return only("waiting", "wait: "+err.Error())
	}
	for name, value := range made.properties {
		if before, had := m.Properties[name]; (!had || before != value) && !strings.HasSuffix(name, jms.TypeSuffix) {
			r.Annotations[name] = value
		}
	}
	for _, s := range made.steps {
		r.Actions = append(r.Actions, s.rule.Label+": "+s.describe())
	}
	if made.droppedBy != nil {
		r.Actions = append(r.Actions, made.droppedBy.Label+": drop")
	} else if len(made.steps) == 0 {
		r.Actions = append(r.Actions, "unmatched: drop")
	}
	r.Outcome = string(made.outcome)
	return r
}

func (s *step) describe() string {
	switch {
	case s.fault != nil:
		return "dead letter: " + s.fault.Error()
	case s.notice == nil && s.forward.To == spec.Local:
		return "forward to " + s.address + s.describeJSON()
	case s.notice == nil:
		return strings.TrimSpace("forward to "+s.forward.To.Name+" "+s.address) + s.describeJSON()
	}
	text := "alert " + s.notice.Alert.Name
	for _, label := range s.notice.Alert.Labels {
		text += fmt.Sprintf(" %s=%q", label.Name, s.notice.Labels[label.Name])
	}
	return text
}

func (s *step) describeJSON() string {
	if s.json == nil {
		return ""
	}
	return fmt.Sprintf(" as %.200s", s.json)
}

// Print gives each message a few lines.
func (r *Rehearsal) Print(w io.Writer) {
	oneLine := strings.NewReplacer("\r", " ", "\n", " ").Replace
	for _, route := range r.Routes {
		fmt.Fprintf(w, "Route %s, on %s\n", route.Name, route.Topic)
		if route.BrokerSelector != "" {
			fmt.Fprintln(w, "The broker would send only:", oneLine(route.BrokerSelector))
		} else {
			fmt.Fprintln(w, "The broker would send everything:", route.NoBrokerSelector)
		}
		if len(route.Messages) == 0 {
			fmt.Fprintln(w, "The topic holds no message, or does not exist yet.")
		}
		for _, note := range route.Notes {
			fmt.Fprintln(w, "The rules are not fully checked for mistakes:", oneLine(note))
		}
		for _, m := range route.Messages {
			if fmt.Fprintf(w, "  %s", m.ID); m.Key != "" {
				fmt.Fprintf(w, " key %.60q", m.Key)
			}
			fmt.Fprintln(w)
			for _, name := range slices.Sorted(maps.Keys(m.Annotations)) {
				fmt.Fprintf(w, "    annotate %s=%.100q\n", name, m.Annotations[name])
			}
			for _, action := range m.Actions {
				fmt.Fprintln(w, "   ", oneLine(action))
			}
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "Nothing was sent or acknowledged.")
}
