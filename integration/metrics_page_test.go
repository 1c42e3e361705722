package integration

import (
	"fmt"
	"maps"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// parseMetrics reads our part of a page as Prometheus would. A histogram gives its buckets, sum and count.
func (s *scene) parseMetrics(page string) model.Vector {
	s.Helper()
	var ours strings.Builder
	for line := range strings.Lines(page) {
		if strings.HasPrefix(strings.TrimPrefix(line, "# TYPE "), "filterd_") {
			ours.WriteString(line)
		}
	}
	byName, err := new(expfmt.TextParser).TextToMetricFamilies(strings.NewReader(ours.String()))
	s.check(err)
	var families []*dto.MetricFamily
	for _, family := range byName {
		families = append(families, family)
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families...)
	s.check(err)
	return samples
}

func (s *scene) hookMetrics() model.Vector {
	s.Helper()
	page, err := cluster.Metrics(s.ctx)
	s.check(err)
	return s.parseMetrics(page)
}

// tally is a subscription's metrics that are not 0. Each goes by its verdict or its cause, or as
// selected, saved, thin or held; those of a dry run have "dry " in front.
type tally = map[string]int

// tallyOf gives nil if no metric has these labels.
func (s *scene) tallyOf(topic, subscription string) (counts tally) {
	s.Helper()
	for _, sample := range s.hookMetrics() {
		labels := sample.Metric
		if string(labels["topic"]) != topic || string(labels["subscription"]) != subscription || labels[model.MetricNameLabel] == matchingBacklog || labels["state"] != "" {
			continue
		}
		name := string(labels["verdict"] + labels["cause"])
		if name == "" {
			name = strings.Split(string(labels[model.MetricNameLabel]), "_")[2]
		}
		if labels["dry_run"] == "true" {
			name = "dry " + name
		}
		if counts == nil {
			counts = tally{}
		}
		if sample.Value != 0 {
			counts[name] = int(sample.Value)
		}
	}
	return counts
}

// expectTally waits for exactly these counts, or with nil for the labels to go.
func (s *scene) expectTally(subscription string, want tally) {
	s.Helper()
	s.until(func() error {
		if got := s.tallyOf(s.topic, subscription); !maps.Equal(got, want) || (got == nil) != (want == nil) {
			return fmt.Errorf("subscription %s has\n%#v, want\n%#v", subscription, got, want)
		}
		return nil
	})
}

// awaitCount waits until one of a subscription's counts has a value.
func (s *scene) awaitCount(subscription, name string, want int) {
	s.Helper()
	s.until(func() error {
		if got := s.tallyOf(s.topic, subscription); got[name] != want {
			return fmt.Errorf("subscription %s has %v, want %s to be %d", subscription, got, name, want)
		}
		return nil
	})
}

// gauge gives -1 if the hook has none of that name with a label of that value.
func (s *scene) gauge(name, label, value string) int {
	s.Helper()
	for _, sample := range s.hookMetrics() {
		if string(sample.Metric[model.MetricNameLabel]) == name && string(sample.Metric[model.LabelName(label)]) == value {
			return int(sample.Value)
		}
	}
	return -1
}

func (s *scene) expectFeatures(want int, features ...string) {
	s.Helper()
	for _, feature := range features {
		if got := s.gauge("filterd_hook_feature_enabled", "feature", feature); got != want {
			s.Errorf("the gauge for %s is %d, want %d", feature, got, want)
		}
	}
}
