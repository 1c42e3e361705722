package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestModelCommands(t *testing.T) {
	pumps := "temp,vib,state\n"
	for i := range 100 {
		pumps += fmt.Sprintf("%d,%d,%s\n", i+i/50*50, i%7, []string{"well", "hot"}[i/50])
	}
	dir := t.TempDir()
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"pumps.csv": pumps, "pumps.properties": "k=2", "README.md": "", "tenants/acme/pumps.csv": "a,b\n1,5\n2,7\n3,5\n4,7\n",
		"tenants/bad/site/m.arff": "@attribute a real\n@data\nx", "tenants/bad/pumps.csv.properties": "k=2", "tenants/bad/net.zip": "no zip",
		"tenants/bad/a.b.csv": pumps, "tenants/bad/a/b.csv": pumps, "tenants/bad/a/v1.2.csv": pumps,
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, "net"), os.DirFS("../../internal/model/savedmodel/testdata/sensor_safety_model")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args   string
		status int
		want   []string
	}{
		{"list --tenant acme", 0, []string{"(all) README.md - no model", "(all) net SavedModel 3 inputs", "(all) pumps.csv CSV 100 rows of temp, vib, state; k=2", "acme pumps.csv CSV 4 rows"}},
		{"list", 1, []string{"bad site.m.arff ARFF a fault", "tenants/bad/a/b.csv: it is not read, since a.b.csv has", "tenants/bad/a/v1.2.csv: no selector can name it",
			`tenants/bad/site/m.arff:3: "a" needs a finite number`, "tenants/bad/pumps.csv.properties: it is not read", "tenants/bad/net.zip: "}},
		{"list --json", 1, []string{`"tenant": "acme", "name": "pumps.csv", "kind": "CSV", "rows": 4`}},
		{"list --models absent", 2, []string{`the model directory "absent": no such file`}},
		{"describe pumps.csv KNN", 0, []string{"temp numeric 0 0 to 149", "Features temp, vib; label state; classes 0 = hot, 1 = well", "held-out rows 20, accuracy 1,", "settings k 2"}},
		{"describe pumps.csv", 0, []string{"Features temp, vib, state", "isolation_forest held-out rows 20", "random_forest held-out rows 20, accuracy 1"}},
		{"describe pumps.csv knn --tenant acme --json", 0, []string{`"file": "tenants/acme/pumps.csv"`, `"number": 7, "name": "7"`}},
		{"describe pumps.csv qda --tenant acme --models " + filepath.Join(dir, "net"), 2, []string{"pumps.csv is neither in the model directory nor in its tenants/acme"}},
		{"describe net", 0, []string{"net: SavedModel", "tensorflow"}},
		{"describe pumps.csv kmeans", 2, []string{`no function "kmeans"; there are k-means,`}},
		{"describe ../pumps.csv", 2, []string{"not allowed"}},
		{"sample t", 2, []string{"an argument is missing"}},
		{"sample t a+", 2, []string{"feature:1:"}},
		{"sample t a a", 2, []string{"a name of its own"}},
		{"sample t a --selector a==1", 2, []string{`selector:1:2: unexpected "=="`}},
		{"sample t a -o a.txt", 2, []string{"ends in .arff"}},
		{"sample t a -o absent/a.csv", 2, []string{"absent: no such file"}},
	} {
		args := strings.Fields("model " + c.args)
		if args[1] == "sample" {
			args = append(args, "--admin-url", "") // should a check fail to stop it, it has nowhere to go
		} else if !strings.Contains(c.args, "--models") {
			args = append(args, "--models", dir)
		}
		status, stdout, stderr := invoke(t, "", args...)
		for _, want := range c.want {
			if status != c.status || !strings.Contains(strings.Join(strings.Fields(stdout+stderr), " "), want) {
				t.Errorf("%s: exit %d, want %d and %q in\n%s%s", c.args, status, c.status, want, stdout, stderr)
			}
		}
	}
}
