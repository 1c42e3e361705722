package client

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// temporaries are those that a connection has made, by topic.
type temporaries struct {
	mutex sync.Mutex
	made  map[string]Destination
}

func (t *temporaries) add(d Destination) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.made == nil {
		t.made = map[string]Destination{}
	}
	t.made[d.name] = d
}

func (t *temporaries) remove(d Destination) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.made, d.name)
}

func (t *temporaries) has(topic string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	_, found := t.made[topic]
	return found
}

func (t *temporaries) all() map[string]Destination {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return maps.Clone(t.made)
}

func isTemporary(topic string) bool {
	name := topic[strings.LastIndexByte(topic, '/')+1:]
	id, isQueue := strings.CutPrefix(name, "jms-temp-queue-")
	id, isTopic := strings.CutPrefix(id, "jms-temp-topic-")
	return (isQueue || isTopic) && uuid.Validate(id) == nil
}

// NewTemporaryQueue makes a queue that anyone may send to, that only this
// connection may consume, and that is deleted when the connection closes.
// It takes an admin of the tenant, or [Config.NoAdmin]. With that, or if the process is killed, it is left behind.
func (c *Connection) NewTemporaryQueue(ctx context.Context) (Destination, error) {
	return c.newTemporary(ctx, Queue(""))
}

// NewTemporaryTopic is [Connection.NewTemporaryQueue] for a topic.
func (c *Connection) NewTemporaryTopic(ctx context.Context) (Destination, error) {
	return c.newTemporary(ctx, Topic(""))
}

func (c *Connection) newTemporary(ctx context.Context, d Destination) (Destination, error) {
	if c.sessions.isClosed() {
		return Destination{}, ErrClosed
	}
	d.name = fullName("jms-temp-"+d.kind()+"-"+uuid.NewString(), c.config.Namespace)
	err := own(c.cluster.PreferAdmin("make a temporary " + d.kind()))
	if c.hasAdmin() {
		err = c.administer(ctx, "make a temporary "+d.kind(), func() error { return ignoring(http.StatusConflict, c.cluster.Admin.CreateTopic(ctx, d.name)) })
	}
	if err != nil {
		return Destination{}, err
	}
	c.temporaries.add(d)
	if d.queue {
		if err := c.createQueue(ctx, d.name, c.config.QueueSubscription, c.subscriptionProperties(d, d.name)); err != nil {
			return Destination{}, err
		}
	}
	return d, nil
}

// DeleteTemporary deletes a temporary destination of this connection. Unless
// [Config.ForceDeleteTemporary] is set, it fails while a producer or consumer is on it.
func (c *Connection) DeleteTemporary(ctx context.Context, d Destination) error {
	if !c.temporaries.has(d.name) {
		return fmt.Errorf("client: %v is not a temporary destination of this connection", d)
	}
	err := c.administer(ctx, "delete "+d.String(), func() error {
		return ignoring(http.StatusNotFound, c.cluster.Admin.DeleteTopic(ctx, d.name, c.config.ForceDeleteTemporary))
	})
	if err == nil {
		c.temporaries.remove(d)
	}
	return err
}

// abandonTemporary deletes a destination or, where a replier still has a producer on it, its
// subscription. The broker then keeps no message, and may remove the topic as inactive.
func (c *Connection) abandonTemporary(ctx context.Context, d Destination) {
	defer c.temporaries.remove(d)
	if !c.hasAdmin() {
		return
	}
	err := c.DeleteTemporary(ctx, d)
	if err != nil && d.queue {
		err = c.cluster.Admin.DeleteSubscription(ctx, d.name, c.config.QueueSubscription)
	}
	if err != nil {
		c.config.Logger.Warn("a temporary destination is left behind", "topic", d.name, "error", err)
	}
}

func (c *Connection) dropTemporaries() {
	ctx, cancel := context.WithTimeout(context.Background(), c.config.OperationTimeout)
	defer cancel()
	for _, d := range c.temporaries.all() {
		c.abandonTemporary(ctx, d)
	}
}

func ignoring(status int, err error) error {
	if admin.HasStatus(err, status) {
		return nil
	}
	return err
}
