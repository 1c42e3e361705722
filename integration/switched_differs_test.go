package integration

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// renameInBroker copies the classes of the broker and its ledgers that use these names, with each spelt otherwise.
func (s *scene) renameInBroker(names ...string) (folder string) {
	s.Helper()
	spellings := map[string]string{}
	for _, name := range names {
		spellings[name] = name[:len(name)-1] + "_"
	}
	return s.replaceConstants(`^(pulsar-broker|managed-ledger)-\d`, spellings)
}

// replaceConstants copies the classes of some jars that have these constants, with others in their place.
func (s *scene) replaceConstants(jarNames string, replacements map[string]string) (folder string) {
	s.Helper()
	constant := func(text string) []byte { return append([]byte{1, 0, byte(len(text))}, text...) }
	folder = s.TempDir()
	jars, err := cluster.ClassPath()
	s.check(err)
	for _, jar := range jars {
		if !regexp.MustCompile(jarNames).MatchString(filepath.Base(jar)) {
			continue
		}
		archive, err := zip.OpenReader(jar)
		s.check(err)
		for _, file := range archive.File {
			if !strings.HasSuffix(file.Name, ".class") {
				continue
			}
			class, err := fs.ReadFile(archive, file.Name)
			s.check(err)
			renamed := class
			for old, other := range replacements {
				renamed = bytes.ReplaceAll(renamed, constant(old), constant(other))
			}
			if path := filepath.Join(folder, file.Name); !bytes.Equal(renamed, class) {
				s.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, renamed, 0o600)))
			}
		}
		s.check(archive.Close())
	}
	return folder
}

func TestOnABrokerThatDiffersPlainFilteringGoesOn(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	classes := s.renameInBroker("messagePermits", "addMessageToReplay", "getLedgerHandle", "batchDeletedIndexes", "getPendingAcks", "readBatchSize")
	log := s.restartBrokerAs(harness.Variant{ClassPathFirst: []string{classes}}, nil)
	defer func() { differencesExpected += strings.Count(log(), "broker differs") }()

	s.publish(everyNth(50, backlog)...)
	s.expectOfEach(s.strictConsumers(), steps(0, backlog, 50)...)
	t.Run("batches", func(t *testing.T) { checkBatchesUnderEveryCodec(t, 7, 8) })
	t.Run("a queue", checkAQueueLeavesAMixedBatchWhole)
	checkBatchesStayWhole(t, "internals that the plugin does not know")

	queue := newScene(t)
	consumer := queue.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: selecting(inEUAlwaysAsked)})
	restore := queue.interruptDaemon(syscall.SIGKILL)
	queue.publish(us, eu)
	queue.awaitLog("entries are rescheduled")
	restore()
	queue.expect(consumer, 1)
	queue.drained("sub")

	for _, feature := range []string{"holding", "steering", "sweeping", "making batches exact"} {
		if said := strings.Count(log(), "filterd: "+feature+" is off, because this broker differs"); said != 1 {
			t.Errorf("that %s is off was logged %d times", feature, said)
		}
	}
}

func TestRepackingAndRangesSwitchOffAloneOnABrokerThatDiffers(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	// The first, a field of a gauge, leads the plugin to the broker before any entry does.
	log := s.restartBrokerAs(harness.Variant{ClassPathFirst: []string{s.renameInBroker("supplier", "MSG_CONSUMED_COUNTER_UPDATER")}}, nil)
	differencesExpected += 2
	plain := s.subscribeAs("plain", selecting(inEU))
	thin, expectThin := s.subscribe(declared(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})), s.expectingThin()
	s.expect(thin, s.sendBatches(2)...)
	s.expect(plain, steps(0, s.sent, 1)...)
	s.drained("sub")
	s.drained("plain")
	expectThin(2)
	s.awaitLog("[plain] " + sentWhole + "the broker has internals that the plugin does not know")
	s.expectFeatures(1, "hold", "sweep", "steering", "exact_batches", "thin_batches")
	s.expectFeatures(0, "repacked_batches", "backlog")
	t.Run("the sweep", TestABacklogIsSweptInBulk)
	if said := strings.Count(log(), "filterd: repacking batches is off, because this broker differs"); said != 1 {
		t.Errorf("that repacking is off was logged %d times", said)
	}
}

func TestOnAnUntestedReleaseOnlyWhatTheOperatorTurnsOnIsOn(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	untested := harness.Variant{ClassPathFirst: []string{s.replaceConstants(`^pulsar-common-\d`, props{"4.0.7": "4.9.0"})}}
	log := s.restartBrokerAs(untested, props{"filterdHoldEnabled": "true"})

	s.publish(everyNth(50, backlog)...)
	s.expectOfEach(s.strictConsumers(), steps(0, backlog, 50)...)
	t.Run("a queue", checkAQueueLeavesAMixedBatchWhole)
	checkBatchesStayWhole(t, "no filterdExactBatchesEnabled=true, which an untested release of Pulsar needs")
	s.expectFeatures(1, "hold")
	s.expectFeatures(0, "sweep", "steering", "exact_batches", "thin_batches", "repacked_batches", "backlog")
	if used := s.counter(swept, "judged") + s.counter(steered, "handed_over") + s.counter(steered, "no_taker"); used > 0 {
		t.Errorf("%d entries were swept or steered", used)
	}
	s.awaitIn(log, "Pulsar 4.9.0 is of a release line that this plugin was not tested on")
	s.awaitIn(log, "Off: [filterdSweepEnabled, filterdSteeringEnabled, filterdExactBatchesEnabled, filterdThinBatchesEnabled, filterdRepackedBatchesEnabled, filterdBacklogEnabled, filterdDeclarationsEnabled]")
	s.says(s.filterd(0, "doctor", s.topic), "warning release", "not tested on the release line of Pulsar 4.9.0")
}
