package spec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Load reads a file. own holds the addresses of the cluster that the routes read. Faults in its content come as [*yamlfile.Faults].
func Load(path string, own ...string) (*File, error) {
	content, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, content, own...)
}

// Parse is [Load] for content that has been read.
func Parse(path string, content []byte, own ...string) (*File, error) {
	r, file := &reader{Reader: yamlfile.Reader{Path: path}, targets: map[string]*Target{Local.Name: Local}}, &File{Path: path}
	root := r.Document(content, "routes", "when")
	if root == nil {
		return nil, r.Err()
	}
	top := r.Object(root, "the file", "targets", "routes!")
	for _, p := range r.Pairs(top["targets"], "targets") {
		r.target(p)
	}
	names, readers := map[string]int{}, map[[2]string]int{}
	for _, n := range r.List(top["routes"], "routes") {
		route := r.route(n)
		reader := [2]string{jms.WithoutPartition(route.From), route.Subscription}
		if line, taken := names[route.Name]; taken && route.Name != "" {
			r.Fail(n.Line, "the route on line %d is named %s too", line, route.Name)
		} else if line, taken := readers[reader]; taken && route.From != "" && route.Subscription != "" {
			r.Fail(n.Line, "the route on line %d has the same topic and subscription, so each would miss messages", line)
		}
		names[route.Name], readers[reader], file.Routes = n.Line, n.Line, append(file.Routes, route)
	}
	if !r.IsTooLarge() {
		r.checkLoops(file.Routes, own)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	file.Warnings = r.Warnings
	return file, nil
}

func (r *reader) route(n *yaml.Node) *Route {
	r.Trace.Reset()
	o := r.Object(n, "a route", "name!", "from!", "subscription", "position", "share", "batchBy", "plainNames", "rules!", "unmatched", "retry", "deadLetters")
	route := &Route{
		Name:     r.name(o["name"], "name"),
		From:     r.fixedTopic(o["from"], "from"),
		Earliest: r.Choice(o["position"], "position", "latest", "earliest"),
		ByKey:    r.Choice(o["share"], "share", "partitions", "keys"),
		Retry:    r.retry(o["retry"]),
	}
	route.BatchByKey = r.Choice(o["batchBy"], "batchBy", "none", "keys") || route.ByKey
	if stated := o["batchBy"]; route.ByKey && stated != nil && strings.EqualFold(stated.Value, "none") {
		r.Fail(stated.Line, "a route with share: keys always batches by key; leave batchBy out, or write batchBy: keys")
	}
	route.PropertiesOnly = r.Choice(o["plainNames"], "plainNames", jms.PlainNamesAll, jms.PlainNamesProperties)
	route.Subscription = cmp.Or(r.name(o["subscription"], "subscription"), route.Name)
	route.Rules = r.rules(o["rules"])
	route.Unmatched = r.unmatched(o["unmatched"])
	if o["unmatched"] == nil && !slices.ContainsFunc(route.Rules, (*Rule).sends) {
		r.Warn(n.Line, "no rule forwards or alerts, so the route discards every message; if that is meant, write unmatched: drop")
	}
	deadLetters := cmp.Or(r.fixedTopic(o["deadLetters"], "deadLetters"), jms.WithoutPartition(route.From)+"-"+route.Subscription+"-DLQ")
	route.DeadLetters = &Forward{To: Local, Topic: &Template{texts: []string{deadLetters}}, line: cmp.Or(o["deadLetters"], n).Line}
	route.Fingerprint = r.Trace.String()
	return route
}

func (r *reader) retry(n *yaml.Node) Retry {
	o := r.Object(n, "retry", "attempts", "first", "longest")
	retry := Retry{Attempts: r.count(o["attempts"], "attempts", 8), First: r.duration(o["first"], "first", 250*time.Millisecond)}
	retry.Longest = r.duration(o["longest"], "longest", max(retry.First, 10*time.Second))
	if retry.Longest < retry.First && o["first"] != nil {
		r.Fail(n.Line, "longest is shorter than first")
	}
	return retry
}
