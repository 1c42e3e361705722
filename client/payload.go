package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// maxSchemaTopics bounds the topics whose schemas a connection keeps.
const maxSchemaTopics = 256

// SchemaVersion gives the version of the topic's schema that a received message names, if it names one.
func (m *Message) SchemaVersion() (version int64, ok bool) {
	if m.received == nil {
		return 0, false
	}
	version, err := registry.Number(string(m.received.SchemaVersion()))
	return version, err == nil
}

// JSON gives a received message's payload as JSON, with the fields that selectors find in it. It fetches the
// message's schema if it must. With no schema it takes a JSON object, a map message and a stream message.
func (m *Message) JSON(ctx context.Context) (text []byte, err error) {
	if m.received == nil {
		return nil, errors.New("client: only a message that was received or browsed has a stored payload")
	}
	if text, err = m.connection.schemas.of(m.connection, m.received.Topic()).asJSON(ctx, stored.View(m.received, nil)); err != nil {
		return nil, fmt.Errorf("client: the payload as JSON: %w", err)
	}
	return text, nil
}

// payloadSchemas serves [Message.JSON].
type payloadSchemas struct {
	mutex   sync.Mutex
	byTopic map[string]*topicSchemas
}

type topicSchemas struct {
	mutex sync.Mutex
	registry.Waiting
}

func (s *payloadSchemas) of(c *Connection, partition string) *topicSchemas {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	topic := jms.WithoutPartition(partition)
	if s.byTopic[topic] == nil {
		if s.byTopic == nil || len(s.byTopic) >= maxSchemaTopics {
			s.byTopic = map[string]*topicSchemas{}
		}
		s.byTopic[topic] = &topicSchemas{Waiting: registry.Waiting{Source: registry.Source{Topic: partition, Admin: c.cluster.Admin, Client: c.cluster.Library}}}
	}
	return s.byTopic[topic]
}

func (s *topicSchemas) asJSON(ctx context.Context, m subscription.Message) (_ []byte, err error) {
	now := time.Now()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if m.Schemas, err = s.For(ctx, &m, now); err != nil {
		return nil, err
	}
	return stored.AsJSON(m)
}
