package model

import (
	"os"
	"testing"
)

func TestAModelFollowsItsFile(t *testing.T) {
	f := newFixture(t)
	b, there := f.slope("acme", "m.csv"), f.exists("acme", "m.csv")
	f.awaitError(b, ErrMissing, "m.csv is neither in the model directory nor in its tenants/acme")
	f.awaitScore(there, 0)
	f.awaitCounts(Counts{Missing: 1})

	f.put("m.csv", "x,y\n1,2\n2\n")
	f.awaitError(b, ErrUnusable, "m.csv:3: the row has 1 cells")
	f.awaitScore(there, 1)
	f.awaitCounts(Counts{Unusable: 1})

	f.put("m.csv", line(2))
	f.awaitScore(b, 2)
	f.put("tenants/acme/m.csv", line(3))
	f.awaitScore(b, 3)
	must(t, os.Remove(f.at("tenants/acme/m.csv")))
	f.awaitScore(b, 2)
	f.awaitCounts(Counts{Ready: 1})

	must(t, os.Remove(f.at("m.csv")))
	f.awaitError(b, ErrMissing, "m.csv")
	f.awaitScore(there, 0)
}

func TestSavedModelsAsFoldersAndZips(t *testing.T) {
	const sample = "savedmodel/testdata/sensor_safety_model"
	f := newFixture(t)
	bind := func(name string) *Binding { return f.Bind(Call{Function: TensorFlow, Index: -1, Model: name}) }
	must(t, os.CopyFS(f.at("site/net"), os.DirFS(sample)))
	zipped, err := os.ReadFile(sample + ".zip")
	must(t, err)
	f.put("packed.zip", string(zipped))
	for _, name := range []string{"site.net", "packed", "packed.zip"} {
		ready, err := bind(name).Wait(t.Context())
		must(t, err)
		if got := ready.Score([]float64{59.086, 6.125, 2.609}, make([]float64, ready.Scratch)); got < 0.449 || got > 0.450 {
			t.Errorf("%s scores %v", name, got)
		}
		f.awaitScore(f.exists("", name), 1)
	}
	b := bind("late")
	must(t, os.CopyFS(f.at("late/variables"), os.DirFS(sample+"/variables")))
	f.awaitError(b, ErrUnusable, "saved_model.pb")
	graph, err := os.ReadFile(sample + "/saved_model.pb")
	must(t, err)
	f.put("late/saved_model.pb", string(graph))
	want, err := scoreOf(bind("packed"))
	must(t, err)
	f.awaitScore(b, want)
}
