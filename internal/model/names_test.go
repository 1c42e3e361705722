package model

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNamesAndTheirFiles(t *testing.T) {
	f := newFixture(t)
	for slope, file := range []string{"site/a.csv", "site/b.csv", "site.b.csv", "tenants.csv", "tenants/acme.eu/site/a.csv", "site/v1.2.csv"} {
		f.put(file, line(slope))
	}
	for name, slope := range map[string]float64{"site.a.csv": 0, "site/a.csv": 0, "site/b.csv": 1, "site.b.csv": 2, "tenants.csv": 3, "site/v1.2.csv": 5} {
		f.awaitScore(f.slope("", name), slope)
	}
	f.awaitScore(f.slope("acme.eu", "site.a.csv"), 4)
	f.awaitError(f.slope("", "site"), ErrUnusable, "ends in .arff or .csv")
	f.awaitError(f.Bind(Call{Function: TensorFlow, Model: "tenants.csv"}), ErrUnusable, "takes a SavedModel")
	f.awaitError(f.Bind(Call{Function: "ols", Operation: "classify", Index: -1, Model: "tenants.csv"}), ErrUnusable, "predict")
}

func TestNoNameOrTenantReachesAnothersFile(t *testing.T) {
	f := newFixture(t)
	for _, file := range []string{"../m.csv", "tenants/acme/m.csv", "tenants/..data/acme/m.csv", "tenants/m.csv"} {
		f.put(file, line(2))
	}
	for _, name := range []string{
		"../m.csv", f.at("../m.csv"), "tenants/acme/m.csv", "Tenants/acme/m.csv", "./tenants/acme/m.csv", "../acme/m.csv", "x/../../acme/m.csv",
		`..\acme\m.csv`, "..acme.m.csv", "m\x00.csv", "", "tenants", strings.Repeat("a", 300) + ".csv",
	} {
		for _, b := range []*Binding{f.slope("other", name), f.exists("other", name)} {
			if _, err := b.Current(); err == nil || !strings.Contains(err.Error(), "name") {
				t.Errorf("%q: %v", name, err)
			}
		}
	}
	for _, tenant := range []string{"", "other", ".", "..", "../..", "..data", "ACME", "acme/", "acme.", "other/../acme"} {
		for _, name := range []string{"m.csv", "acme.m.csv", "acme/m.csv", "tenants.acme.m.csv", "tenants.m.csv"} {
			f.awaitError(f.slope(tenant, name), ErrMissing, name)
			f.awaitScore(f.exists(tenant, name), 0)
		}
	}
	must(t, os.Symlink("../m.csv", f.at("up.csv")))
	must(t, os.Symlink(f.at("../m.csv"), f.at("absolute.csv")))
	must(t, os.Symlink("../acme/m.csv", f.at("tenants/other/across.csv")))
	must(t, os.Symlink("../acme", f.at("tenants/other/door")))
	for _, name := range []string{"up.csv", "absolute.csv", "across.csv", "door.m.csv"} {
		f.awaitError(f.slope("other", name), ErrUnusable, "stay inside its own model folder")
		f.awaitError(f.exists("other", name), ErrUnusable, "stay inside its own model folder")
	}
	f.awaitScore(f.slope("acme", "m.csv"), 2)
}

func TestAConfigMapsLinks(t *testing.T) {
	f := newFixture(t)
	must(t, os.Symlink("..data/m.csv", f.at("m.csv")))
	must(t, os.Symlink("..data/tenants", f.at("tenants")))
	common, own := f.slope("", "m.csv"), f.slope("acme", "m.csv")
	for version := 1; version <= 2; version++ {
		folder := fmt.Sprint("..2026_", version)
		f.put(folder+"/m.csv", line(version))
		f.put(folder+"/tenants/acme/m.csv", line(-version))
		must(t, os.Symlink(folder, f.at("..data_tmp")))
		must(t, os.Rename(f.at("..data_tmp"), f.at("..data")))
		f.awaitScore(common, float64(version))
		f.awaitScore(own, -float64(version))
	}
}
