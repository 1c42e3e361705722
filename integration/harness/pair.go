package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// Pair is two brokers, each with its own daemon, that share a ZooKeeper and a bookie.
type Pair struct {
	Brokers []*Cluster

	root, folder      string
	zooKeeper, bookie *process
}

// StartPair returns when both brokers are ready. Call [Pair.Stop] afterwards.
func StartPair(ctx context.Context, options Options) (p *Pair, err error) {
	p = new(Pair)
	if p.root, err = findCheckout(); err != nil {
		return nil, err
	}
	if p.folder, err = os.MkdirTemp("", "filterd-"); err != nil {
		return nil, err
	}
	if err := p.start(ctx, options); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *Pair) start(ctx context.Context, options Options) error {
	address, err := p.startZooKeeper(ctx, options.JavaFlags)
	if err != nil {
		return err
	}
	if err := p.startBookie(ctx, options, "zk:"+address); err != nil {
		return err
	}
	settings := map[string]string{
		"metadataStoreUrl":     "zk:" + address,
		"loadManagerClassName": "org.apache.pulsar.broker.loadbalance.impl.ModularLoadManagerImpl",
	}
	maps.Copy(settings, options.Settings)
	options.Settings, options.inPair = settings, true
	var starting sync.WaitGroup
	var failures [2]error
	p.Brokers = make([]*Cluster, 2)
	for i := range p.Brokers {
		starting.Go(func() { p.Brokers[i], failures[i] = Start(ctx, options) })
	}
	starting.Wait()
	if err := errors.Join(failures[:]...); err != nil {
		return err
	}
	return p.createNamespace(ctx)
}

// startZooKeeper runs one apart, since the one in a standalone broker listens on every interface.
func (p *Pair) startZooKeeper(ctx context.Context, javaFlags []string) (address string, err error) {
	if address, err = FreeAddress(); err != nil {
		return "", err
	}
	host, port, _ := strings.Cut(address, ":")
	conf := fmt.Sprintf("clientPortAddress=%s\nclientPort=%s\ndataDir=./zookeeper\nadmin.enableServer=false\nforceSync=no\n", host, port)
	if err := os.WriteFile(filepath.Join(p.folder, "zoo.cfg"), []byte(conf), 0o600); err != nil {
		return "", err
	}
	if p.zooKeeper, err = launchJava(p.root, p.folder, "zookeeper.log", javaFlags, "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"); err != nil {
		return "", err
	}
	return address, p.zooKeeper.awaitListening(ctx, "tcp", address)
}

func (p *Pair) startBookie(ctx context.Context, options Options, metadataURL string) error {
	loopback, err := loopbackInterface()
	if err != nil {
		return err
	}
	address, err := FreeAddress()
	if err != nil {
		return err
	}
	// Without allowEphemeralPorts it would choose a port of its own.
	conf := brokerConf + "\nallowEphemeralPorts=true\nlisteningInterface=" + loopback
	if err := os.WriteFile(filepath.Join(p.folder, "broker.conf"), []byte(conf), 0o600); err != nil {
		return err
	}
	_, port, _ := strings.Cut(address, ":")
	command := standalone("--no-broker", "--metadata-url", metadataURL, "--bookkeeper-port", port)
	if p.bookie, err = (Variant{release: options.BookieRelease}).launch(p.root, p.folder, "bookie.log", options.JavaFlags, command); err != nil {
		return err
	}
	return p.bookie.awaitListening(ctx, "tcp", address)
}

// createNamespace makes public/default with one bundle, so that its topics move together.
func (p *Pair) createNamespace(ctx context.Context) error {
	first := p.Brokers[0]
	return errors.Join(
		first.addCluster(ctx, clusterName, first),
		first.addTenant(ctx, "public/default", map[string]any{"bundles": map[string]int{"numBundles": 1}}),
	)
}

// Stop ends all that the pair runs, and removes its files.
func (p *Pair) Stop() (err error) {
	for _, broker := range p.Brokers {
		if broker != nil {
			err = errors.Join(err, broker.Stop())
		}
	}
	p.bookie.kill()
	p.zooKeeper.kill()
	return errors.Join(err, os.RemoveAll(p.folder))
}

// Owner looks up the broker that serves a topic.
func (p *Pair) Owner(ctx context.Context, topic string) (*Cluster, error) {
	page, err := p.Brokers[0].page(ctx, "/lookup/v2/topic"+admin.TopicPath(topic))
	if err != nil {
		return nil, err
	}
	var found struct{ BrokerURL string }
	if err := json.Unmarshal([]byte(page), &found); err != nil {
		return nil, err
	}
	for _, broker := range p.Brokers {
		if broker.ServiceURL == found.BrokerURL {
			return broker, nil
		}
	}
	return nil, fmt.Errorf("neither broker is in %s", page)
}

// Move asks for all topics of public/default to be handed to one of the brokers.
func (p *Pair) Move(ctx context.Context, to *Cluster) error {
	destination := net.JoinHostPort("127.0.0.1", fmt.Sprint(to.ports[1]))
	return to.Admin.Call(ctx, http.MethodPut, "/namespaces/public/default/0x00000000_0xffffffff/unload?destinationBroker="+destination, nil, nil)
}
