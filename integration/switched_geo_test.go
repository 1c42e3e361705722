package integration

import (
	"context"
	"errors"
	"os"
	"path"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// TestOnTwoClusters also has the checks that need settings which the shared broker lacks, to spare a restart.
func TestOnTwoClusters(t *testing.T) {
	geo, err := harness.StartGeo(t.Context(),
		harness.Options{Settings: props{"subscriptionExpirationTimeMinutes": "1", "subscriptionExpiryCheckIntervalInMinutes": "1"}},
		harness.Options{Settings: props{
			"enableReplicatedSubscriptions": "false", "brokerDeleteInactiveTopicsEnabled": "true",
			"brokerDeleteInactiveTopicsFrequencySeconds": "1", "brokerDeleteInactiveTopicsMaxInactiveDurationSeconds": "3600",
		}})
	if errors.Is(err, harness.ErrUnavailable) && os.Getenv("FILTERD_REQUIRE_BROKER") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	run := func(name string, on *harness.Cluster, check func(*scene)) {
		t.Run(name, func(t *testing.T) { check(newSceneOn(t, on)) })
	}
	t.Cleanup(func() {
		if err := geo.Stop(); err != nil {
			t.Error(err)
		}
	})
	if err := geo.AddTenant(t.Context(), replicatedNamespace); err != nil {
		t.Fatal(err)
	}

	run("private properties", geo.Near, func(s *scene) { checkPrivatePropertiesStayBehind(s, geo.Far) })
	run("route", geo.Near, func(s *scene) { checkARouteToAnotherCluster(s, geo.Far) })
	run("replicated queue", geo.Near, checkAReplicatedQueueStaysEachClustersOwn)
	run("declarations", geo.Near, func(s *scene) { checkDeclarationsReachTheOtherCluster(s, geo.Far) })
	run("expiry is told", geo.Far, checkTheStartTellsOfExpiry)
	run("inactive topic", geo.Far, checkDeadLettersOutlastAnInactiveTopic)
	if err := geo.Far.Stop(); err != nil {
		t.Fatal(err)
	}

	var afterExpiry func(*scene)
	run("before expiry", geo.Near, func(s *scene) { afterExpiry = leaveMessagesToExpiry(s) })
	if afterExpiry != nil {
		t.Parallel() // expiry takes two minutes, which pass while the other tests run
		run("after expiry", geo.Near, afterExpiry)
	}
}

const replicatedNamespace = "geo/both"

// newSceneOn puts a cluster in the place of the shared one, until the test ends.
func newSceneOn(t *testing.T, other *harness.Cluster) *scene {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	s := &scene{T: t, ctx: ctx, topic: "persistent://public/default/" + path.Base(t.Name())}
	sharedCluster, sharedLibrary := cluster, library
	t.Cleanup(func() { cluster, library = sharedCluster, sharedLibrary })
	cluster, library = other, s.libraryOf(other)
	return s
}

func (s *scene) libraryOf(c *harness.Cluster) pulsar.Client {
	s.Helper()
	opened, err := pulsar.NewClient(pulsar.ClientOptions{URL: c.ServiceURL, Logger: log.DefaultNopLogger()})
	s.check(err)
	s.Cleanup(opened.Close)
	return opened
}
