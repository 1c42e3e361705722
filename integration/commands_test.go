package integration

import (
	"errors"
	"maps"
	"net/http"
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

func TestSubCoversEveryPartition(t *testing.T) {
	s := newScene(t)
	const name = "eu billing+100%41"
	short, partitions := path.Base(s.topic), s.partitioned(3)
	stores := func(partition int, want props) {
		t.Helper()
		got, err := cluster.Admin.SubscriptionProperties(s.ctx, partitions[partition].topic, name)
		if s.check(err); !maps.Equal(got, want) {
			t.Errorf("partition %d has %v, want %v", partition, got, want)
		}
	}
	partitions[2].publish(us, eu)
	s.says(s.filterd(2, "sub", "create", short, name, "region == 'eu'"), `unexpected "=="`)
	s.says(s.filterd(0, "sub", "create", short, name, inEU, "--position", "earliest"), "3, all alike")
	s.says(s.filterd(2, "sub", "create", short, name, inEU), "already")
	s.filterd(0, "sub", "create", short, "late", inEU)
	partitions[2].drained("late")
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name})
	s.expect(consumer, 1)

	partitions[1].setProperties(name, selecting("region = 'us'", "owner", "ann"))
	s.says(s.filterd(1, "sub", "get", short, name), "selector region = 'eu'", "1 differs: partition 1 region = 'us'")
	s.says(s.filterd(1, "doctor", short), "failed partitions partition 1 has region = 'us'")
	s.filterd(0, "sub", "set", short, "-s", name, "région = 'é'", "--exact", "--force")
	stores(0, selecting("région = 'é'", "filterd.exact", "true"))
	stores(1, selecting("région = 'é'", "filterd.exact", "true", "owner", "ann"))
	s.says(s.filterd(2, "sub", "set", short, name, "--dialect", "starlight"), "é") // which that engine cannot read
	s.filterd(0, "sub", "set", short, name, inEU, "--dialect", "starlight", "--count-only", "--exact=false")
	partitions[2].publish(us)
	s.expect(consumer, 2)
	s.says(s.filterd(0, "sub", "list", short), "dialect starlight, dry run, exact off region = 'eu'", "late")
	s.says(s.filterd(0, "audit", short), "2 selectors on 1 topic: 0 listed")
	partitions[1].setSelector("late", "total / 2 > 4")
	s.says(s.filterd(1, "audit", short, "--all"), "subscription late", "divides integers", "3 selectors on 1 topic: 1 listed")
	s.filterd(0, "sub", "set", short, "late", inEU)
	s.says(s.filterd(0, "__complete", "sub", "get", short, "eu"), name)
	s.says(s.filterd(0, "__complete", "sub", "get", short[:len(short)-1]), short+" :4")

	s.filterd(0, "sub", "clear", short, name, "--all")
	stores(1, props{"owner": "ann"})
	stores(2, nil)

	s.check(cluster.Admin.DeleteSubscription(s.ctx, partitions[0].topic, "late"))
	s.says(s.filterd(1, "sub", "get", short, "late"), "partition 0 (no such subscription)")
	s.says(s.filterd(0, "sub", "create", short, "late", inEU), "3, all alike")
	s.says(s.filterd(0, "sub", "create", short+"-new", "first", inEU), short+"-new")
}

func TestDoctorOnARealBroker(t *testing.T) {
	s := newTenantScene(t)
	namespace := path.Dir(strings.TrimPrefix(s.topic, "persistent://"))
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: exactly(inEU)})
	s.says(s.filterd(0, "doctor", "--probe", "--probe-namespace", namespace, namespace), "ok probe", "ok plugin", "ok daemon", "ok features", "ok batch-index ack",
		"ok dispatch thread", "ok publish-time filter", "ok selectors 1 filtered")
	if topics, err := cluster.Admin.Topics(s.ctx, namespace); err != nil || strings.Contains(strings.Join(topics, " "), "probe") {
		t.Errorf("the probe's topic is left: %v, %v", topics, err)
	}

	s.setSelector("sub", "region == 'eu'")
	s.interruptDaemon(syscall.SIGKILL)
	s.until(func() error {
		if s.counter("filterd_hook_daemon_up", "") != 0 {
			return errors.New("the plugin has not missed the daemon")
		}
		return nil
	})
	s.says(s.filterd(1, "doctor", namespace, "--wait=0"), "failed daemon", "failed selector delivery waits or goes unfiltered")
}

// The manual's steps, with the calls that its pulsar-admin lines make.
func TestTheManualsReplay(t *testing.T) {
	s := newTenantScene(t)
	const wrong = "regoin = 'eu'"
	s.check(cluster.Admin.Call(s.ctx, http.MethodPost, "/namespaces/"+path.Dir(strings.TrimPrefix(s.topic, "persistent://"))+"/retention",
		map[string]int{"retentionTimeInMinutes": 24 * 60, "retentionSizeInMB": 10 << 10}, nil))
	s.filterd(0, "sub", "create", s.topic, "sub", inEU)
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	s.publish(eu, us)
	s.expect(consumer, 0)
	s.drained("sub")
	s.filterd(0, "sub", "set", s.topic, "sub", wrong, "--force")
	s.publish(everyNth(100, 1500)...) // over three ledgers, of which two could be deleted
	s.drained("sub")
	s.call(http.MethodPost, "/trim", nil)

	s.filterd(0, "sub", "set", s.topic, "sub", inEU)
	ledger, entry := s.loggedPosition(`; it was "` + wrong + `"`)
	consumer.Close()
	s.call(http.MethodPost, "/subscription/sub/resetcursor", map[string]int{"ledgerId": ledger, "entryId": entry})
	s.says(s.filterd(0, "try", s.topic, "--subscription", "sub"), "Read 1500 messages", "filtered backlog 15 ")
	s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(2, 1502, 100)...)
	s.drained("sub")
}

func checkTheCommandsOnASecuredBroker(t *testing.T, secured *harness.Secured) {
	s := newScene(t)
	address := "webServiceUrl=" + secured.Admin.URL + "\n"
	trusting := address + "tlsTrustCertsFilePath=" + secured.TrustFile + "\n"
	user := trusting + "authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken\nauthParams=token:" + secured.UserToken
	s.says(s.filterdWith(address, 1, "sub", "list", "--token", secured.UserToken), "--tls-trust-cert-path")
	for _, token := range []string{"", secured.ForgedToken, secured.StrangerToken} {
		s.says(s.filterdWith(trusting, 1, "sub", "create", s.topic, "sub", inEU, "--token", token), "give credentials")
	}

	s.filterdWith(user, 0, "sub", "create", s.topic, "sub", "TRUE")
	s.says(s.filterdWith(user, 0, "sub", "set", s.topic, "sub", inEU), "retention cannot be read")
	options, err := access.Settings{Token: secured.UserToken, TLS: access.TLS{TrustFile: secured.TrustFile}}.ClientOptions(secured.ServiceURL)
	s.check(err)
	options.Logger = log.DefaultNopLogger()
	client, err := pulsar.NewClient(options)
	s.check(err)
	defer client.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: s.topic})
	s.check(err)
	id, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Payload: []byte("0"), Properties: us})
	s.check(err)
	s.says(s.filterdWith(user, 0, "try", s.topic, "-s", "sub", "region = 'us'"), "dropped now, and would be kept 1 ")
	s.says(s.filterdWith(user, 0, "why", s.topic, "-s", "sub", id.String(), "--url", secured.ServiceURL), "region is 'us'")
	s.says(s.filterdWith(user, 0, "doctor", s.topic, "--wait=1m"), "unknown settings")
	s.says(s.filterdWith(user, 0, "doctor", "--probe", s.topic, "--token", secured.SuperuserToken), "ok probe", "ok daemon", "ok batch-index ack")
}

// The plugin starts at its first entry, and the broker has sent none.
func checkTheCommandsOnANewBrokerInADryRun(t *testing.T) {
	s := newScene(t)
	s.filterd(0, "sub", "create", s.topic, "sub", inEU)
	s.publish(us)
	s.says(s.filterd(0, "try", s.topic, "--subscription", "sub"), "is in a dry run")
	s.says(s.filterd(0, "doctor", s.topic, "--wait=1m"), "ok daemon", "warning dry run")
}

// The broker is in the starlight dialect, and a policy gives the scene's topic Starlight's filter.
func checkTheCommandsBesideStarlight(s *scene) {
	s.says(s.filterd(0, "try", s.topic, "price > 100", "--entries=10"), "in the starlight dialect")
	s.says(s.filterd(0, "doctor", s.topic), "a policy gives the topic the filters peer")
	s.says(s.filterd(1, "audit", s.topic), "(now in the starlight dialect) qty / 2 = 2")
}
