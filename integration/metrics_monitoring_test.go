package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// query is an expression of the dashboard or of an alert, with the text in which it shows labels.
type query struct{ expression, caption string }

// The little of PromQL and of templates that the files in monitoring/ use.
var (
	seriesPattern   = regexp.MustCompile(`(filterd_\w+)(?:\{(.*?)\})?`)
	matcherPattern  = regexp.MustCompile(`^(\w+)(=|!=|=~)"(.*)"$`)
	groupingPattern = regexp.MustCompile(`by \((.*?)\)|^label_values\(.*, (\w+)\)$`)
	captionPattern  = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	wordPattern     = regexp.MustCompile(`\b[a-z_]\w*`)
	promQLWords     = strings.Fields("time sum max last_over_time label_replace rate increase topk histogram_quantile label_values max_over_time and unless or offset __rate_interval __range")
)

// faults lists what the query names and the samples lack.
func (q query) faults(samples model.Vector) (faults []string) {
	var labels []string
	for _, match := range slices.Concat(groupingPattern.FindAllStringSubmatch(q.expression, -1), captionPattern.FindAllStringSubmatch(q.caption, -1)) {
		labels = append(labels, strings.Split(strings.Join(match[1:], ""), ", ")...)
	}
	for _, series := range seriesPattern.FindAllStringSubmatch(q.expression, -1) {
		needs := func(label, value string) { // any value, if it is empty
			if !slices.ContainsFunc(samples, func(s *model.Sample) bool {
				actual, has := s.Metric[model.LabelName(label)]
				return string(s.Metric[model.MetricNameLabel]) == series[1] && has && (value == "" || value == string(actual))
			}) {
				faults = append(faults, fmt.Sprintf("no %s has %s=%q", series[1], label, value))
			}
		}
		needs(model.MetricNameLabel, "")
		for _, label := range labels {
			needs(label, "")
		}
		for matcher := range strings.SplitSeq(series[2], ", ") {
			parts := matcherPattern.FindStringSubmatch(matcher)
			switch {
			case matcher == "":
			case parts == nil:
				faults = append(faults, "cannot read "+matcher)
			case strings.HasPrefix(parts[3], "$"):
				needs(parts[1], "")
			default:
				for value := range strings.SplitSeq(parts[3], "|") {
					needs(parts[1], value)
				}
			}
		}
	}
	rest := regexp.MustCompile(`by \(.*?\)|, \w+\)$|".*?"`).ReplaceAllString(seriesPattern.ReplaceAllString(q.expression, ""), "")
	for _, word := range wordPattern.FindAllString(rest, -1) {
		if !slices.Contains(promQLWords, word) {
			faults = append(faults, word+" is neither a metric of ours nor a known function")
		}
	}
	return faults
}

func (s *scene) readFile(path string) []byte {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(cluster.Root, path))
	s.check(err)
	return content
}

func (s *scene) dashboardQueries() (queries []query) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	s.check(json.Unmarshal(s.readFile("monitoring/dashboard.json"), &dashboard))
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, query{expression: variable.Query})
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{target.Expr, target.LegendFormat})
		}
	}
	return queries
}

func (s *scene) alertQueries() (queries []query, names []string) {
	var alerts struct {
		Groups []struct {
			Rules []struct {
				Alert, Record, Expr string
				Annotations         struct{ Summary string }
			}
		}
	}
	s.check(yaml.Unmarshal(s.readFile("monitoring/alerts.yml"), &alerts))
	recorded := map[string]string{} // each stands for the first metric that it is made of
	for _, group := range alerts.Groups {
		for _, rule := range group.Rules {
			expression := regexp.MustCompile(`#.*|ALERTS\{alertname="`+rule.Alert+`".*?\}`).ReplaceAllString(rule.Expr, "")
			for name, metric := range recorded {
				expression = strings.ReplaceAll(expression, name, metric)
			}
			if queries = append(queries, query{expression, rule.Annotations.Summary}); rule.Record == "" {
				names = append(names, rule.Alert)
			} else if series := seriesPattern.FindStringSubmatch(expression); series != nil {
				recorded[rule.Record] = series[1]
			}
		}
	}
	return queries, names
}

// scrapeBoth filters a message in a dry run, and gives the broker's and the daemon's metrics as Prometheus stores them.
func (s *scene) scrapeBoth() model.Vector {
	address, err := harness.FreeAddress()
	s.check(err)
	s.Cleanup(func() {
		s.check(cluster.RestartDaemon(context.Background(), harness.DaemonOptions{}))
		awaitFiltering(s.T)
	})
	s.check(cluster.RestartDaemon(s.ctx, harness.DaemonOptions{Flags: []string{"--metrics-address", address}}))
	awaitFiltering(s.T)
	s.publish(eu)
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU, dryRun, "true")}), 0)

	samples := append(s.hookMetrics(), s.parseMetrics(s.checkPage("http://"+address+"/metrics"))...)
	for _, sample := range samples {
		sample.Metric[model.InstanceLabel] = "here"
	}
	return samples
}

func TestTheAlertRulesAndTheQueryForKEDA(t *testing.T) {
	s := newScene(t)
	promtool, _, err := harness.FindProgram("promtool")
	if errors.Is(err, harness.ErrNoProgram) && os.Getenv("FILTERD_REQUIRE_BROKER") == "" {
		t.Skip(err)
	}
	s.check(err)
	if output, err := exec.CommandContext(s.ctx, promtool, "test", "rules", filepath.Join(cluster.Root, "monitoring/alerts_test.yml")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	var scaler struct {
		Spec struct {
			Triggers []struct{ Metadata struct{ Query string } }
		}
	}
	s.check(yaml.Unmarshal(s.readFile("monitoring/keda.yaml"), &scaler))
	if query := scaler.Spec.Triggers[0].Metadata.Query; !strings.Contains(string(s.readFile("monitoring/alerts_test.yml")), "&keda "+query+"\n") {
		t.Errorf("KEDA's query is not the one that is tested: %s", query)
	}
}

func TestMonitoringNamesOnlyWhatExists(t *testing.T) {
	s := newScene(t)
	samples := s.scrapeBoth()
	alerts, alertNames := s.alertQueries()
	for _, queries := range [][]query{s.dashboardQueries(), alerts} {
		if len(queries) == 0 {
			t.Error("a file has no queries")
		}
		for _, q := range queries {
			if faults := q.faults(samples); len(faults) > 0 || !seriesPattern.MatchString(q.expression) {
				t.Errorf("%s: %q", q.expression, faults)
			}
		}
	}
	for _, wrong := range []query{
		{expression: "filterd_hook_verdict_total"},
		{expression: "pulsar_rate_in"},
		{expression: `filterd_hook_verdicts_total{cause="ttl"}`},
		{expression: `filterd_hook_verdicts_total{verdict=~"accept|refuse"}`},
		{expression: "sum by (tenant) (filterd_hook_verdicts_total)"},
		{expression: "label_values(filterd_hook_info, topic)"},
		{"filterd_hook_daemon_up", "{{ $labels.topic }}"},
	} {
		if len(wrong.faults(samples)) == 0 {
			t.Errorf("the check finds no fault with %v", wrong)
		}
	}

	manual := string(s.readFile("docs/operations.md"))
	named := map[string]bool{}
	for _, sample := range samples {
		name := string(sample.Metric[model.MetricNameLabel])
		named[regexp.MustCompile(`_(bucket|sum|count|created)$`).ReplaceAllString(name, "")] = true
	}
	page, err := cluster.Metrics(s.ctx)
	s.check(err)
	for _, series := range seriesPattern.FindAllStringSubmatch(manual, -1) {
		if !named[series[1]] && !strings.Contains(page, "# TYPE "+series[1]+" ") { // it may have no sample
			t.Errorf("the manual names %s, which does not exist", series[1])
		}
	}
	for _, name := range alertNames {
		named[name] = true
	}
	for name := range named {
		if !strings.Contains(manual, "`"+name+"`") && !strings.Contains(manual, "`"+name+"_total`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
