package filterd

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// metrics is what the daemon counts. No label names a tenant, a topic or a subscription:
// the hook has those, and knows what becomes of an answer.
type metrics struct {
	collectors []prometheus.Collector

	entries, messages, bytes prometheus.Counter
	shared                   prometheus.Counter
	judging, deciding        prometheus.Observer

	unreadable, badValue, badSelector, ruleLimit    prometheus.Counter
	sessionLimit, callLimit, connectionLimit, panic prometheus.Counter
	badSchema, schemaLimit                          prometheus.Counter
}

func newMetrics(s *service) *metrics {
	const prefix = "filterd_daemon_"
	m := new(metrics)
	counter := func(name, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
		m.collectors = append(m.collectors, c)
		return c
	}
	gauge := func(name, help string, read func() int) {
		m.collectors = append(m.collectors,
			prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(read()) }))
	}
	m.entries = counter("entries_total", "Entries judged.")
	m.messages = counter("messages_total", "Messages in those entries.")
	m.bytes = counter("entry_bytes_total", "Bytes of those entries, as they were received.")
	m.shared = counter("shared_requests_total", "Requests that came through shared memory.")
	gauge("sessions", "Open streams.", func() int { return int(s.streams.Load()) })
	gauge("rules", "Rules in force.", func() int { return s.ruleQuota.inUse().count })
	gauge("rule_bytes", "Bytes of those rules' topics, keys and values.", func() int { return s.ruleQuota.inUse().bytes })
	gauge("backlog_bytes", "Memory held by requests that are not yet answered.", func() int { return int(s.totalInFlight.Load()) })

	for state := range s.models.Counts() {
		m.collectors = append(m.collectors, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: prefix + "models", Help: "Models that rules name, by state.", ConstLabels: prometheus.Labels{"state": state},
		}, func() float64 { return float64(s.models.Counts()[state]) }))
	}

	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "request_duration_seconds", Help: "Time from reading a request to having its answers, waits included.",
		Buckets: []float64{.00001, .000025, .00005, .0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5},
	}, []string{"call"})
	m.judging, m.deciding = durations.WithLabelValues("judge"), durations.WithLabelValues("decide")

	failures := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "failures_total", Help: "Entries that could not be decided, and rules, schemas, calls and connections that were refused, by reason.",
	}, []string{"reason"})
	reason := failures.WithLabelValues
	m.unreadable, m.badValue, m.badSelector, m.ruleLimit = reason("unreadable"), reason("bad_value"), reason("bad_selector"), reason("rule_limit")
	m.sessionLimit, m.callLimit, m.connectionLimit, m.panic = reason("session_limit"), reason("call_limit"), reason("connection_limit"), reason("panic")
	m.badSchema, m.schemaLimit = reason("bad_schema"), reason("schema_limit")
	m.collectors = append(m.collectors, durations, failures)
	return m
}

func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, c := range m.collectors {
		c.Describe(descriptions)
	}
}

func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	for _, c := range m.collectors {
		c.Collect(samples)
	}
}

// tally sums one request, so that its entries touch nothing that other cores share.
type tally struct {
	began                                         time.Time
	entries, messages, bytes, unreadable, doubted int
}

func (t *tally) add(entry []byte, answer *subscription.Answer) {
	t.entries, t.messages, t.bytes = t.entries+1, t.messages+answer.Size, t.bytes+len(entry)
	if answer.Unreadable != nil {
		t.unreadable++
		t.messages -= answer.Size // which it only claims
	} else if len(answer.Doubts) > 0 && !slices.ContainsFunc(answer.Matches, func(m subscription.Match) bool { return m.ForNow }) {
		t.doubted++
	}
}

func (m *metrics) answered(t *tally, duration prometheus.Observer) {
	duration.Observe(time.Since(t.began).Seconds())
	m.entries.Add(float64(t.entries))
	m.messages.Add(float64(t.messages))
	m.bytes.Add(float64(t.bytes))
	if t.unreadable+t.doubted > 0 {
		m.unreadable.Add(float64(t.unreadable))
		m.badValue.Add(float64(t.doubted))
	}
}
