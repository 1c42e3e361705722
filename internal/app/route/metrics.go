package route

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

type metrics struct {
	messages, sent, failures, deadLetters, deadLetterFailures, alerts, reloads *prometheus.CounterVec
	pending                                                                    *prometheus.GaugeVec
}

// newMetrics takes nil to count for nobody.
func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "filterd_route_" + name + "_total", Help: help}, labels)
	}
	m := &metrics{
		messages:           counter("messages", "Messages that reached a route, by what its rules made of them.", "route", "outcome"),
		sent:               counter("sent", "Forwards and alerts that a target has dealt with.", "route", "target"),
		failures:           counter("failures", "Attempts at a target that failed.", "route", "target"),
		deadLetters:        counter("dead_letters", "Dead letters stored.", "route"),
		deadLetterFailures: counter("dead_letter_failures", "Attempts at storing dead letters that failed.", "route"),
		alerts:             counter("alerts", "Messages that raised an alert, notified or not.", "route", "alert"),
		reloads:            counter("reloads", "Reloads of the file, applied or refused.", "result"),
		pending: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "filterd_route_pending_messages", Help: "Messages whose actions are under way.",
		}, []string{"route"}),
	}
	m.reloads.WithLabelValues(applied)
	m.reloads.WithLabelValues(refused)
	return m
}

// The results of a reload.
const (
	applied = "applied"
	refused = "refused"
)

// counters are one route's. All start at 0, so that the first increase shows.
type counters struct {
	outcomes                        map[outcome]prometheus.Counter
	sent, failures                  map[*spec.Target]prometheus.Counter
	deadLetters, deadLetterFailures prometheus.Counter
	alerts                          *prometheus.CounterVec
	pending                         prometheus.Gauge
}

func (m *metrics) of(route *spec.Route) *counters {
	c := &counters{
		outcomes: map[outcome]prometheus.Counter{}, sent: map[*spec.Target]prometheus.Counter{}, failures: map[*spec.Target]prometheus.Counter{},
		deadLetters: m.deadLetters.WithLabelValues(route.Name), deadLetterFailures: m.deadLetterFailures.WithLabelValues(route.Name),
		alerts: m.alerts.MustCurryWith(prometheus.Labels{"route": route.Name}), pending: m.pending.WithLabelValues(route.Name),
	}
	for _, each := range []outcome{matched, dropped, unmatched, undecided} {
		c.outcomes[each] = m.messages.WithLabelValues(route.Name, string(each))
	}
	for _, to := range route.Targets() {
		c.sent[to], c.failures[to] = m.sent.WithLabelValues(route.Name, to.Name), m.failures.WithLabelValues(route.Name, to.Name)
	}
	for _, rule := range route.AllRules() {
		if rule.Alert != nil {
			c.alerts.WithLabelValues(rule.Alert.Name)
		}
	}
	return c
}
