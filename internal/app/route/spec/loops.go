package spec

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
)

// checkLoops refuses each forward through which a route would feed itself. For one to what seems
// another cluster, it notes where the loop would close, so that the clusters can be asked.
// It cannot see a loop through another file, HTTP or MQTT.
func (r *reader) checkLoops(routes []*Route, own []string) {
	isOwn := func(t *Target) bool {
		return t == Local || t.Address != nil && slices.ContainsFunc(own, func(address string) bool { return endpoint(address) == endpoint(t.Address.texts[0]) })
	}
	readers := map[*Forward][]*Route{}
	for _, route := range routes {
		for _, f := range route.Forwards() {
			if f.To.Kind == Pulsar {
				names := f.Topic.naming()
				readers[f] = slices.DeleteFunc(slices.Clone(routes), func(other *Route) bool { return other.From == "" || !names(other.From) })
			}
		}
	}
	for _, route := range routes {
		for _, f := range route.Forwards() {
			for _, next := range readers[f] {
				if way := wayTo(route, next, readers, isOwn, map[*Route]bool{}); way != nil && isOwn(f.To) {
					r.Fail(f.line, "the route %s would feed itself: %s", route.Name, describeLoop(f, way))
					break
				}
				if !isOwn(f.To) && wayTo(route, next, readers, func(*Target) bool { return true }, map[*Route]bool{}) != nil {
					f.Returns = append(f.Returns, next.From)
					route.Fingerprint += " returns through " + next.From
				}
			}
		}
	}
}

// wayTo lists the routes that take a message from start to goal, or is nil.
func wayTo(goal, start *Route, readers map[*Forward][]*Route, follows func(*Target) bool, seen map[*Route]bool) []*Route {
	if start == goal {
		return []*Route{goal}
	}
	seen[start] = true
	for _, f := range start.Forwards() {
		for _, next := range readers[f] {
			if seen[next] || !follows(f.To) {
				continue
			}
			if way := wayTo(goal, next, readers, follows, seen); way != nil {
				return append([]*Route{start}, way...)
			}
		}
	}
	return nil
}

func describeLoop(f *Forward, way []*Route) string {
	text := "it sends to " + f.Topic.String()
	if f.To != Local {
		text += " on " + f.To.Name + " (this cluster)"
	}
	if !f.Topic.IsFixed() {
		text += ", which a message can make " + way[0].From
	}
	for _, route := range way[:len(way)-1] {
		text += ", from where the route " + route.Name + " sends on"
	}
	return text + ", and it reads " + way[len(way)-1].From
}

// CheckReturns refuses the forwards for which isOwn finds that a topic of [Forward.Returns] is the routes' own.
func (f *File) CheckReturns(isOwn func(target *Target, topic string) bool) error {
	r := reader{Reader: yamlfile.Reader{Path: f.Path}}
	for _, route := range f.Routes {
		for _, forward := range route.Forwards() {
			if len(forward.Returns) > 0 && isOwn(forward.To, forward.Returns[0]) {
				r.Fail(forward.line, "the route %s would feed itself through %s: %s is another address of this cluster", route.Name, forward.Returns[0], forward.To.Name)
			}
		}
	}
	return r.Err()
}

var usualPorts = map[string]string{"pulsar": "6650", "pulsar+ssl": "6651", "http": "80", "https": "443", "mqtt": "1883", "mqtts": "8883"}

// HostPort gives the host and port of an address that has been checked.
func HostPort(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), usualPorts[address.Scheme]))
}

// endpoint is equal for the spellings of an address that can be told without a lookup.
func endpoint(address string) string {
	parsed, err := url.Parse(strings.ToLower(address))
	if err != nil {
		return address
	}
	host := strings.TrimSuffix(parsed.Hostname(), ".")
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	return fmt.Sprint(host, " ", cmp.Or(parsed.Port(), usualPorts[parsed.Scheme]))
}
