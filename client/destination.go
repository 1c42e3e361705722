package client

import (
	"errors"
	"fmt"
	"strings"
)

// defaultQueueSubscription is the subscription that a queue's consumers share.
const defaultQueueSubscription = "jms-queue"

// Destination is a queue or a topic. A queue and a topic of the same name are the same Pulsar topic.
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

func (d Destination) kind() string {
	if d.queue {
		return "queue"
	}
	return "topic"
}

func (d Destination) fullName(namespace string) string {
	if strings.HasPrefix(d.name, "persistent://") || strings.HasPrefix(d.name, "non-persistent://") {
		return d.name
	}
	return "persistent://" + namespace + "/" + d.name
}

// resolve returns the Pulsar topic and, for a queue, its subscription.
func (d Destination) resolve(namespace string) (topic, subscription string, err error) {
	if d.name == "" {
		return "", "", errors.New("client: the destination has no name")
	}
	if strings.HasPrefix(d.name, "regex:") || strings.HasPrefix(d.name, "multi:") || strings.Contains(d.name, "?") {
		return "", "", fmt.Errorf("client: destination %q: regex:, multi: and ? options are not supported", d.name)
	}
	topic = d.fullName(namespace)
	if !d.queue {
		return topic, "", nil
	}
	colon := strings.LastIndexByte(topic, ':')
	if colon < strings.LastIndexByte(topic, '/') {
		return topic, defaultQueueSubscription, nil
	}
	if colon == len(topic)-1 {
		return "", "", fmt.Errorf("client: queue %q has an empty subscription name after the colon", d.name)
	}
	return topic[:colon], topic[colon+1:], nil
}

func isPersistent(topic string) bool { return strings.HasPrefix(topic, "persistent://") }
