package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/model"
)

func TestModelSampleWritesWhatTrains(t *testing.T) {
	s := newScene(t)
	partitions, dir := s.partitioned(2), t.TempDir()
	s.filterd(0, "sub", "create", s.topic, "sub", "TRUE")
	for i, partition := range partitions {
		var messages []*pulsar.ProducerMessage
		for temp := range 30 {
			messages = append(messages, engine(3*temp+i, props{"site": []string{"west wing", "east"}[i], "at": "1970-01-02T00:00:00Z"}))
		}
		partition.sendValues(partition.avroProducer(tempFirst), messages...)
	}
	s.says(s.filterd(0, "model", "sample", s.topic, "temp", "rpm", "-o", filepath.Join(dir, "engines.arff")), "Read 60 messages", "60 rows")
	s.says(s.filterd(0, "model", "sample", s.topic, "temp", "site", "temp > 50 AS hot", "-o", filepath.Join(dir, "hot.csv")), "60 rows")
	newest := s.filterd(0, "model", "sample", s.topic, "temp", "site", "--entries", "4", "--selector", "temp <> 85", "--csv")
	if want := "temp,site\n84,west wing\n87,west wing\n88,east\n"; newest.stdout != want || !strings.Contains(newest.stderr, "3 rows, 1 not selected") {
		t.Errorf("got %q and %q, want %q", newest.stdout, newest.stderr, want)
	}
	s.says(s.filterd(1, "model", "sample", s.topic, "temp", "rmp", "-o", filepath.Join(dir, "engines.arff")), "no row to write", "which has rpm")
	s.says(s.filterd(1, "model", "sample", s.topic, "temp", "colour", "-o", filepath.Join(dir, "engines.arff")), "no message has a value for colour")
	s.says(s.filterd(0, "model", "sample", s.topic, "at", "--entries", "2"), "@attribute at numeric", "86400000")
	if files, err := os.ReadDir(dir); err != nil || len(files) != 2 {
		t.Errorf("the directory has %v, %v", files, err)
	}
	s.says(s.filterd(0, "try", s.topic, "--subscription", "sub"), "Read 60 messages")

	s.says(s.filterd(0, "model", "describe", "--models", dir, "hot.csv", "decision_tree"), "classes 0 = false, 1 = true", "east, west wing")
	const predicted = "ols(predict, engines.arff) < 49.5"
	s.says(s.filterd(0, "model", "sample", s.topic, "temp", "--selector", predicted, "--models", dir), "26 rows, 34 not selected")
	s.says(s.filterd(2, "model", "sample", s.topic, "temp", "--selector", predicted), "hint: --models")
	store, err := model.Open(dir, nil)
	s.check(err)
	defer store.Close()
	ready, err := store.Bind(model.Call{Function: "ols", Operation: "predict", Index: -1, Model: "engines.arff"}).Wait(s.ctx)
	s.check(err)
	if rpm := ready.Score([]float64{25}, make([]float64, ready.Scratch)); rpm < 74.999 || rpm > 75.001 {
		t.Errorf("at a temp of 25 the rpm is 75, not %v", rpm)
	}
}
