package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// Cluster says how to reach a Pulsar cluster.
type Cluster struct {
	URL         string
	Credentials access.Settings
}

// Client returns a client of the library, which has reached nothing yet.
func (c Cluster) Client() (pulsar.Client, error) { return c.client(log.DefaultNopLogger()) }

func (c Cluster) client(logger log.Logger) (pulsar.Client, error) {
	options, err := c.Credentials.ClientOptions(c.URL)
	if err != nil {
		return nil, err
	}
	options.Logger, options.OperationTimeout, options.ConnectionTimeout = logger, patience, patience
	options.MemoryLimitBytes = -1 // routes have their own, and a closed producer does not give its share back
	return intact.NewClient(options)
}

func clusterOf(t *spec.Target, local Cluster) (c Cluster, err error) {
	if t == spec.Local {
		return local, nil
	}
	c = Cluster{t.Address.String(), access.Settings{TokenFile: t.Token.File, TLS: t.TLS}}
	if t.Token.Env != "" {
		c.Credentials.Token, err = t.Token.Read()
	}
	return c, err
}

// Options is what a sender needs of its route.
type Options struct {
	Local  Cluster
	ByKey  bool        // each Pulsar batch holds one key
	Report func(error) // is told when one of an Alertmanager's several instances fails
}

// Open checks a target's secrets and certificates, and does not connect yet.
func Open(t *spec.Target, o Options) (Sender, error) {
	sender, err := open(t, o)
	if err != nil {
		return nil, fmt.Errorf("the target %s: %w", t.Name, err)
	}
	return sender, nil
}

func open(t *spec.Target, o Options) (Sender, error) {
	secrets := []spec.Secret{t.SecretAddress, t.Token, t.Password}
	for _, header := range t.Headers {
		secrets = append(secrets, header.Secret)
	}
	for _, secret := range secrets {
		if _, err := secret.Read(); err != nil {
			return nil, err
		}
	}
	switch t.Kind {
	case spec.HTTP:
		return newWeb(t)
	case spec.MQTT:
		return newMQTT(t)
	case spec.Alertmanager:
		return newAlertmanager(t, o.Report)
	}
	cluster, err := clusterOf(t, o.Local)
	if err != nil {
		return nil, err
	}
	return newTopics(cluster, o.ByKey)
}

// IsLocal finds out whether a target is the local cluster, which no name or address can tell. Both take the same
// exclusive, short-lived subscription of a topic, and only one cluster refuses the second. With an error it is not known.
func IsLocal(ctx context.Context, t *spec.Target, local Cluster, topic string) (bool, error) {
	other, err := clusterOf(t, local)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	options := pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "filterd-" + rand.Text(), SubscriptionMode: pulsar.NonDurable, ReceiverQueueSize: 1}
	for _, cluster := range []Cluster{local, other} {
		client, err := cluster.Client()
		if err != nil {
			return false, err
		}
		defer client.Close() // and its consumer
		if _, err = wait.Call(ctx, func() (pulsar.Consumer, error) { return client.Subscribe(options) }, pulsar.Consumer.Close); err != nil {
			if strings.Contains(err.Error(), "ConsumerBusy") {
				return true, nil
			}
			return false, errors.Join(errors.New("cannot subscribe at "+cluster.URL), err)
		}
	}
	return false, nil
}
