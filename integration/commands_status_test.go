package integration

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/common/model"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
)

// awaitState runs filterd status until the scene's subscription "sub" is in a state, and holds doctor and the metric to the same.
func (s *scene) awaitState(state string, isTrouble bool, flags ...string) (found operator.Health) {
	s.Helper()
	status := map[bool]int{true: 1}[isTrouble]
	s.until(func() error {
		var all operator.Healths
		result := s.execute(openClientConf(), filepath.Join(cluster.Root, "bin/filterd"), append([]string{"status", s.topic, "--json"}, flags...)...)
		if err := json.Unmarshal([]byte(result.stdout), &all); err != nil || len(all) != 1 || all[0].State != state || result.status != status {
			return fmt.Errorf("exit %d with %+v, want %d and %s", result.status, all, status, state)
		}
		found = all[0]
		return nil
	})
	if isTrouble && (found.Cause == "" || found.Remedy == "") {
		s.Errorf("trouble lacks its cause or its remedy: %+v", found)
	}
	if diagnosis := s.filterd(status, "doctor", s.topic, "--wait=0s").text; strings.Contains(diagnosis, "ok selectors") != (state == "ok") {
		s.Errorf("doctor does not agree that it is %s", state)
	}
	if !slices.ContainsFunc(s.hookMetrics(), func(sample *model.Sample) bool {
		return strings.HasPrefix(string(sample.Metric["topic"]), s.topic) && string(sample.Metric["state"]) == strings.ReplaceAll(state, " ", "_")
	}) {
		s.Errorf("no metric says that it is %s", state)
	}
	return found
}

func TestStatusShowsEachState(t *testing.T) {
	for name, check := range map[string]func(*scene){
		"ok": func(s *scene) {
			s.createSubscription("sub", selecting(inEU))
			s.publish(everyNth(4, 40)...)
			s.awaitMatching("sub", 10)
			if h := s.awaitState("ok", false); h.Selected != 10 || h.Missed != 30 || *h.MatchingBacklog != 10 {
				s.Errorf("it shows %+v", h)
			}
			s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(0, 40, 4)...)
			s.drained("sub")
			s.says(s.filterd(0, "status", s.topic), "sub ok 25.0% 0 1 region = 'eu'")
		},
		"held": func(s *scene) {
			consumer := s.subscribeTo("region = = 'eu'")
			s.publish(eu)
			s.awaitLog("delivery is paused")
			s.awaitState("held", true)
			s.setSelector("sub", inEU)
			s.expect(consumer, 0)
			s.awaitState("ok", false)
		},
		"parked": func(s *scene) {
			s.worker(inEU, 10)
			s.publish(us, eu)
			s.awaitState("parked", true)
			s.expect(s.worker("region = 'us'", 10), 0)
			s.awaitState("ok", false)
		},
		"dropping everything": func(s *scene) {
			s.subscribeTo("region = 'EU'")
			s.publish(everyNth(2, 20)...)
			s.drained("sub")
			s.awaitState("dropping everything", true)
			s.setSelector("sub", inEU)
			s.awaitState("ok", false)
		},
		"one partition with no match": func(s *scene) {
			partitions := s.partitioned(2)
			s.subscribeTo(inEU)
			partitions[0].publish(slices.Repeat([]props{us}, 20)...)
			partitions[1].publish(eu)
			partitions[0].drained("sub")
			s.awaitState("ok", false)
		},
		"undecided": func(s *scene) {
			consumer := s.subscribeTo("total > 100")
			s.publish(props{"total": "many", "total_jsmtype": "int"})
			s.expect(consumer, 0)
			s.awaitState("undecided", true)
		},
		"not exact": func(s *scene) {
			s.createSubscription("sub", selecting(inEU, "filterd.exact", "false"))
			s.awaitState("not exact", false)
		},
		"dry run": func(s *scene) {
			s.createSubscription("sub", selecting(inEU, dryRun, "true"))
			s.awaitState("dry run", false)
		},
		"with no MBean": func(s *scene) { // as behind a proxy to several brokers, or with no superuser
			s.subscribeTo("region = 'EU'")
			s.publish(everyNth(2, 20)...)
			s.awaitState("dropping everything", true, "--url", cluster.ServiceURL,
				"--admin-url", s.webProxy(cluster.Admin.URL, nil, `"dimensions"`, `"dimensions":1,"hidden"`))
		},
	} {
		t.Run(name, func(t *testing.T) { check(newScene(t)) })
	}
}

func TestStatusShowsADaemonThatIsAway(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribeTo(inEU)
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.publish(eu)
	s.awaitLog("delivery is paused")
	s.awaitState("held", true)
	restore()
	s.expect(consumer, 0)
	s.awaitState("ok", false)
}
