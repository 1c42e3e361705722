package selector_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

func onlyCall(t *testing.T, source string) selector.Input {
	t.Helper()
	s, err := selector.Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	if inputs := s.Inputs(); len(inputs) != 1 || inputs[0].Kind != selector.ModelInput {
		t.Fatalf("%s has the inputs %v", source, inputs)
	}
	return s.Inputs()[0]
}

func TestACallOfAModelIsOneInputWithOneSpelling(t *testing.T) {
	for source, want := range map[string]string{
		"K-Means ( Distance , m.arff ) > 1":                         "k-means(distance, m.arff)",
		"k-means_lloyd(centroid[01],m.arff,a.b,`c-d`)>1":            "k-means_lloyd(centroid[1], m.arff, a.b, `c-d`)",
		"1-x-means(wcss, plant.pump-7.v2.arff /* new */, CO₂) > 0":  "x-means(wcss, plant.pump-7.v2.arff, CO₂)",
		"ols(predict, 2026.csv, {eventTime}) > 1":                   "ols(predict, 2026.csv, {eventTime})",
		"ols(predict, 'my pumps (2).csv', EXTENSION('json','t'))>1": "ols(predict, 'my pumps (2).csv', EXTENSION('json', 't'))",
		"TensorFlow(net, a) < 10 OR tensorflow('net', a) > 11":      "tensorflow(net, a)",
		"NOT model_exists(m.arff)":                                  "model_exists(m.arff)",
	} {
		input := onlyCall(t, source)
		if input.Name != want {
			t.Errorf("%s is spelt %s, not %s", source, input.Name, want)
		}
		if again := onlyCall(t, input.Name+" IS NULL"); !reflect.DeepEqual(again, input) {
			t.Errorf("%s reads back as %+v", input.Name, again)
		}
	}
	got := onlyCall(t, "pca(applypca[2], p.m.arff, engine.temp) > 0").Call
	want := &selector.ModelCall{Function: "pca", Operation: "applypca", Index: 2, Model: "p.m.arff",
		Features: []selector.Input{{Name: "engine.temp", Property: "engine.temp", Path: "engine.temp"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestNamesOfModelFunctionsAreNotReserved(t *testing.T) {
	s, err := selector.Compile("k-means = 1 AND ridge > pca AND model_exists")
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Eval([]selector.Value{selector.Long(3), selector.Long(2), selector.Long(2), selector.Long(1), selector.Bool(true)}); got != selector.True {
		t.Errorf("%v on the names %v", got, s.Names())
	}
	if _, err := selector.Starlight.Compile("ols(predict, m, a) > 1"); err == nil {
		t.Error("the starlight dialect takes a model")
	}
}

func TestFaultsInCallsOfModels(t *testing.T) {
	var many []string
	for i := range 33 {
		many = append(many, fmt.Sprintf("model_exists(m%d)", i))
	}
	for source, want := range map[string]string{
		"ols(m.arff, temp) > 1":                    "the operation comes before the model; it has predict",
		"ols('predict', m.arff) > 1":               "with no quotes",
		"knn(classifyprob, m.arff) > 1":            `knn has no operation "classifyprob"`,
		"k-means(centroid, m.arff) > 1":            "centroid[0]",
		"k-means(distance[0], m.arff) > 1":         "has no operation",
		"k-means(centroid[0][1], m.arff) > 1":      "has no operation",
		"ols(predict) > 1":                         "where the model should follow",
		"ols(predict, ) > 1":                       "where a model's name should be",
		"ols(predict, m.arff, 3) > 1":              "a feature is the name of a property",
		"ols(predict, m.arff, a + 1) > 1":          "whose arguments are names",
		"ols(predict, m, ols(predict, n)) > 1":     "a feature is the name of a property",
		"ols(predict, m.arff":                      "unexpected end",
		"ols(predict, m.arff)":                     "needs a condition, not a number",
		"ols(predict, m.arff) = 'high'":            "cannot compare a number with a string",
		"model_exists(m, a)":                       "whose arguments are names",
		"model_exists(m) > 0":                      "needs a number",
		"model_exists(../m.arff)":                  "no model can be named",
		"model_exists(a/../../m.arff)":             "no model can be named",
		"model_exists(/etc/m.arff)":                "no model can be named",
		`model_exists('..\m.arff')`:                "no model can be named",
		"model_exists('')":                         "no model can be named",
		"model_exists(" + strings.Repeat("m", 600): "no model can be named",
		strings.Join(many, " OR "):                 "32 different calls",
	} {
		_, err := selector.Compile(source)
		if fault, ok := errors.AsType[*selector.Error](err); !ok || !strings.Contains(fault.Message+"; "+fault.Hint, want) {
			t.Errorf("%.60s gives %v, and not %q", source, err, want)
		}
	}
}
