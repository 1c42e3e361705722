package admin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (c Client) list(ctx context.Context, path string) ([]string, error) {
	var names []string
	err := c.Call(ctx, http.MethodGet, path, nil, &names)
	slices.Sort(names)
	return names, err
}

// Tenants lists the tenants in order.
func (c Client) Tenants(ctx context.Context) ([]string, error) { return c.list(ctx, "/tenants") }

// Namespaces lists a tenant's namespaces in order, each as TENANT/NAME.
func (c Client) Namespaces(ctx context.Context, tenant string) ([]string, error) {
	return c.list(ctx, "/namespaces/"+tenant)
}

// Brokers lists a cluster's live brokers in order, each as HOST:PORT.
func (c Client) Brokers(ctx context.Context, cluster string) ([]string, error) {
	return c.list(ctx, "/brokers/"+cluster)
}

// Configuration returns the settings of the broker that answers. It has none of a plugin's keys.
func (c Client) Configuration(ctx context.Context) (map[string]string, error) {
	var settings map[string]string
	err := c.Call(ctx, http.MethodGet, "/brokers/configuration/runtime", nil, &settings)
	return settings, err
}

// EntryFilters returns the names of the filters in force on a topic, with commas between them.
func (c Client) EntryFilters(ctx context.Context, topic string) (string, error) {
	var policy struct{ EntryFilterNames string }
	err := c.Call(ctx, http.MethodGet, TopicPath(topic)+"/entryFilters?applied=true", nil, &policy)
	return policy.EntryFilterNames, err
}

// Owner returns a client for the broker that serves a partition, or a topic that has none.
func (c Client) Owner(ctx context.Context, topic string) (Client, error) {
	var owner struct{ HTTPURL, HTTPURLTLS string }
	err := c.call(ctx, http.MethodGet, "/lookup/v2/topic", TopicPath(topic), nil, &owner)
	if strings.HasPrefix(c.URL, "https:") {
		return Client{owner.HTTPURLTLS, c.HTTP}, err
	}
	return Client{owner.HTTPURL, c.HTTP}, err
}

// Sample is one line of a metrics page.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

var (
	samplePattern = regexp.MustCompile(`^(\w+)(?:\{(.*)\})? (\S+)`)
	labelPattern  = regexp.MustCompile(`(\w+)="((?:[^"\\]|\\.)*)"`)
)

// Metrics returns the samples of the answering broker whose names have one of the prefixes.
// The page can be very large, so it is never held whole.
func (c Client) Metrics(ctx context.Context, prefixes ...string) ([]Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.URL, "/")+"/metrics/", nil)
	if err != nil {
		return nil, err
	}
	reply, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET /metrics/: %w", &StatusError{reply.StatusCode, http.StatusText(reply.StatusCode)})
	}
	var samples []Sample
	for page := bufio.NewReader(reply.Body); err == nil; {
		var line string
		line, err = page.ReadString('\n')
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			continue
		}
		if parts := samplePattern.FindStringSubmatch(line); parts != nil {
			sample := Sample{Name: parts[1], Labels: map[string]string{}}
			sample.Value, _ = strconv.ParseFloat(parts[3], 64)
			for _, label := range labelPattern.FindAllStringSubmatch(parts[2], -1) {
				sample.Labels[label[1]] = label[2]
			}
			samples = append(samples, sample)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return samples, nil
}
