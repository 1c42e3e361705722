package client

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const persistentScheme = "persistent://"

// Destination is a queue or a topic. A queue and a topic of the same name are the same Pulsar topic,
// which may be partitioned.
//
// A name is short, as "orders", or full, as "persistent://public/default/orders". Consumers and
// browsers also take "multi:orders,refunds" and "regex:orders-.*", which must match a whole name.
// After a question mark come Starlight's consumer settings: "orders?consumerConfig.receiverQueueSize=10".
// They are URL-encoded, and override both [Config.SubscribeDefaults] and the options of the call.
//
// A regex: is in Go's syntax. It leaves out non-persistent and temporary topics, and dead letters if the consumer has [DeadLetters].
type Destination struct {
	name  string
	queue bool
}

// Topic names a destination whose every subscription gets each message.
func Topic(name string) Destination { return Destination{name: name} }

// Queue names a destination whose consumers compete, and that keeps messages
// until one takes them. "orders:billing" picks the Pulsar subscription billing.
func Queue(name string) Destination { return Destination{name: name, queue: true} }

// Name returns the name that the destination was made with. It is empty for the zero Destination.
func (d Destination) Name() string { return d.name }

// IsQueue tells a queue from a topic.
func (d Destination) IsQueue() bool { return d.queue }

// String gives the kind and the name, as in queue://orders.
func (d Destination) String() string { return d.kind() + "://" + d.name }

func (d Destination) kind() string {
	if d.queue {
		return "queue"
	}
	return "topic"
}

// address is a destination in Pulsar's terms.
type address struct {
	topics       []string       // in full; none for a pattern
	pattern      *regexp.Regexp // over full names, without partition suffixes
	namespace    string         // where the pattern looks
	several      bool           // it is a multi: or a regex:
	subscription string         // of a queue
	overrides    map[string]string
}

func fullName(name, namespace string) string {
	if jms.IsPersistent(name) || strings.HasPrefix(name, "non-persistent://") {
		return name
	}
	return persistentScheme + namespace + "/" + name
}

// optionsStart tells settings from a question mark in a pattern.
var optionsStart = regexp.MustCompile(`\?[A-Za-z][\w.]*=`)

// withoutOptions splits off the settings that follow a question mark.
func (d Destination) withoutOptions() (name, query string) {
	if strings.HasPrefix(d.name, "regex:") {
		if at := optionsStart.FindStringIndex(d.name); at != nil {
			return d.name[:at[0]], d.name[at[0]+1:]
		}
		return d.name, ""
	}
	name, query, _ = strings.Cut(d.name, "?")
	return name, query
}

func (d Destination) resolve(config *Config) (a address, err error) {
	name, query := d.withoutOptions()
	if a.overrides, err = parseOverrides(query); err == nil {
		err = a.read(name, d.queue, config)
	}
	if err != nil {
		return a, fmt.Errorf("client: destination %.100q: %w", d.name, err)
	}
	return a, nil
}

func (a *address) read(name string, queue bool, config *Config) (err error) {
	name, isPattern := strings.CutPrefix(name, "regex:")
	isList := false
	if !isPattern {
		name, isList = strings.CutPrefix(name, "multi:")
	}
	a.several = isPattern || isList
	if queue {
		a.subscription = config.QueueSubscription
		// A colon that a bracket follows belongs to the pattern, as in (?:a|b) or [[:digit:]].
		if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') && (!isPattern || !strings.ContainsAny(name[colon:], ")]")) {
			if name, a.subscription = name[:colon], name[colon+1:]; a.subscription == "" {
				return errors.New("it has an empty subscription name after the colon")
			}
		}
	}
	if isPattern {
		return a.readPattern(name, config.Namespace)
	}
	names := []string{name}
	if isList {
		names = strings.Split(name, ",")
	}
	for _, name := range names {
		if isList {
			name = strings.TrimSpace(name)
		}
		if name == "" {
			return errors.New("it has no name")
		}
		if topic := fullName(name, config.Namespace); !slices.Contains(a.topics, topic) {
			a.topics = append(a.topics, topic)
		}
	}
	return nil
}

func (a *address) readPattern(source, namespace string) (err error) {
	parts := strings.SplitN(strings.TrimPrefix(fullName(source, namespace), persistentScheme), "/", 3)
	if len(parts) < 3 || parts[2] == "" || parts[0] == "non-persistent:" {
		return errors.New("a regex: needs a pattern, for the persistent topics of one namespace")
	}
	if _, err := regexp.Compile(parts[2]); err != nil {
		return err
	}
	a.namespace = parts[0] + "/" + parts[1]
	a.pattern, err = regexp.Compile("^" + regexp.QuoteMeta(persistentScheme+a.namespace+"/") + "(?:" + parts[2] + ")$")
	return err
}

func parseOverrides(query string) (map[string]string, error) {
	values, err := url.ParseQuery(query)
	overrides := map[string]string{}
	for key, all := range values {
		overrides[key] = all[len(all)-1]
	}
	return overrides, err
}

func (a *address) allPersistent() bool {
	return !slices.ContainsFunc(a.topics, func(topic string) bool { return !jms.IsPersistent(topic) })
}
