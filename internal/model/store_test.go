package model

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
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

func TestNothingChangesUntilTheContentDoes(t *testing.T) {
	f := newFixture(t)
	f.put("m.csv", line(2))
	b, absent := f.slope("", "m.csv"), f.slope("", "absent.csv")
	ready, err := b.Wait(t.Context())
	must(t, err)
	_, missing := absent.Wait(t.Context())
	f.put("m.csv", line(2))
	f.put("tenants/a/copy.csv", line(2))
	others := []*Binding{f.slope("a", "copy.csv"), f.slope("b", "m.csv")}
	for _, other := range others {
		f.awaitScore(other, 2)
	}
	f.awaitRound()
	if again, _ := b.Current(); again != ready || f.slope("", "m.csv") != b {
		t.Error("the same content gave another model or binding")
	}
	if _, again := absent.Current(); any(again) != any(missing) {
		t.Error("the same fault gave another error")
	}
	if n := f.trainings.Load(); n != 2 { // the round's file is the other
		t.Errorf("%d trainings", n)
	}
	if n := testing.AllocsPerRun(1000, func() { _, _ = b.Current(); _, _ = absent.Current() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestABadFileLeavesTheOldModelAndIsReportedOnce(t *testing.T) {
	f := newFixture(t)
	f.put("m.csv", line(2))
	b := f.slope("", "m.csv")
	f.awaitScore(b, 2)
	f.put("m.csv", line(3)+"5,oops\n")
	f.awaitCounts(Counts{Ready: 1, Stale: 1})
	f.put("m.csv", line(3)+"5,oops\n")
	f.awaitRound()
	f.awaitScore(b, 2)
	if f.timesLogged("the old model stays in use") != 1 || f.timesLogged("m.csv:6: ") != 1 {
		t.Errorf("the log has:\n%s", &f.logged)
	}
	f.put("m.csv", line(3))
	f.awaitScore(b, 3)
	if stale := f.Counts().Stale; stale != 0 {
		t.Errorf("%d are stale", stale)
	}
}

func TestAChangeThatKeepsSizeAndTime(t *testing.T) {
	f := newFixture(t)
	b, then := f.slope("", "m.csv"), time.Unix(1e9, 0)
	for slope := range 3 {
		must(t, os.WriteFile(f.at("m.csv"), []byte(line(slope)), 0o600))
		must(t, os.Chtimes(f.at("m.csv"), then, then))
		f.awaitScore(b, float64(slope))
	}
}

func TestAFileIsBelievedOnlyOnceItHasSettled(t *testing.T) {
	f := newFixture(t, func(t *tuning) { t.settle = time.Hour })
	f.put("old.csv", line(2))
	must(t, os.Chtimes(f.at("old.csv"), time.Time{}, time.Unix(1e9, 0)))
	f.put("new.csv", line(3))
	fresh, old, there := f.slope("", "new.csv"), f.slope("", "old.csv"), f.exists("", "old.csv")
	f.awaitScore(old, 2)

	must(t, os.Remove(f.at("old.csv"))) // as an editor does before it saves
	f.awaitError(f.slope("", "later.csv"), ErrMissing, "")
	f.awaitScore(old, 2)
	f.awaitScore(there, 1)
	f.awaitError(fresh, ErrLoading, "new.csv")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fresh.Wait(ctx); !errors.Is(err, ErrLoading) || !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	f.Close()
	f.awaitError(fresh, ErrUnusable, "closed")
	f.awaitScore(old, 2)
}

func TestAFileThatIsOpenForWritingWaits(t *testing.T) {
	f := newFixture(t)
	writer, err := os.Create(f.at("m.csv"))
	must(t, err)
	defer writer.Close()
	reader, err := os.Open(f.at("m.csv"))
	must(t, err)
	defer reader.Close()
	if !isOpenForWriting(reader) {
		t.Skip("this system does not tell")
	}
	_, err = writer.WriteString(line(2))
	must(t, err)
	b := f.slope("", "m.csv")
	f.awaitRound()
	f.awaitError(b, ErrLoading, "m.csv")
	must(t, writer.Close())
	f.awaitScore(b, 2)
}

func TestALostDirectoryChangesNoAnswer(t *testing.T) {
	f := newFixture(t)
	f.put("m.csv", line(2))
	b, there := f.slope("", "m.csv"), f.exists("", "m.csv")
	f.awaitScore(b, 2)
	must(t, os.RemoveAll(f.dir))
	f.awaitCounts(Counts{Ready: 1, Stale: 1})
	f.awaitScore(there, 1)
	f.awaitError(f.exists("", "other.csv"), ErrUnusable, "the model directory cannot be opened")
	f.put("m.csv", line(3))
	f.awaitScore(b, 3)
}

func TestSettings(t *testing.T) {
	f := newFixture(t)
	f.put("m.csv", line(2))
	clusters := func(function, operation string, index int) *Binding {
		return f.Bind(Call{Function: function, Operation: operation, Index: index, Model: "m.csv"})
	}
	means, ward, third := clusters("k-means", "totalclusters", -1), clusters("hierarchical", "totalclusters", -1), clusters("k-means", "clustersizes", 2)
	f.awaitScore(means, 3)
	f.put("m.properties", "# sizes\nK = 2 \nhierarchical.k=4\ntrees=10\n")
	f.awaitScore(means, 2)
	f.awaitScore(ward, 4)
	f.awaitError(third, ErrUnusable, "m.csv: ")
	must(t, os.Remove(f.at("m.properties")))
	f.awaitScore(means, 3)

	for text, want := range map[string]string{
		"k=2\ntress=5":   `m.properties:2: there is no setting "tress"; there are `,
		"\n\nk=many":     `m.properties:3: k is "many", but must be a whole number`,
		"ols.k=2":        `m.properties:1: ols has no setting "k"`,
		"kmeans.k=2":     `m.properties:1: `,
		"k=2\r\nk=3\r\n": "m.properties:2: k is set twice",
	} {
		f.put("m.properties", text)
		f.awaitError(f.slope(fmt.Sprintf("%x", text), "m.csv"), ErrUnusable, want)
		f.awaitScore(means, 3)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte("k=2\nknn.k : 5\nlabel=a\\\n b"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := parseSettings("m.properties", text); err != nil && !strings.HasPrefix(err.Error(), "m.properties:") {
			t.Error(err)
		}
	})
}

func TestALinkThatLeadsNowhereIsNotAMissingFile(t *testing.T) {
	f := newFixture(t)
	f.put("m.csv", line(2))
	for tenant, link := range map[string]string{"a": "tenants/a/m.csv", "b": "tenants/b"} {
		must(t, os.Symlink("gone", f.at(link)))
		f.awaitError(f.slope(tenant, "m.csv"), ErrUnusable, link+": the link leads nowhere")
		f.awaitError(f.exists(tenant, "m.csv"), ErrUnusable, "the link leads nowhere")
	}
	must(t, os.Symlink("gone", f.at("m.properties")))
	f.awaitError(f.slope("c", "m.csv"), ErrUnusable, "m.properties: the link leads nowhere")
}
