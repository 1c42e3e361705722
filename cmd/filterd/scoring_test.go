package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/modeltest"
)

func scoringDirectory(t *testing.T) string {
	dir := t.TempDir()
	network, err := os.ReadFile("../../internal/model/savedmodel/testdata/sensor_safety_model.zip")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"sensor_safety_model.zip": string(network),
		"plain.arff":              modeltest.Readings(false, "temp", "humidity"),
		"wide.arff":               modeltest.Readings(false, "temp", "humidity", "co2", "flow"),
		"classes.arff":            modeltest.Readings(true, "temp", "humidity"),
		"line.arff":               modeltest.Line("x", 2),
		"tenants/acme/line.arff":  modeltest.Line("x", 3),
		"broken.arff":             "@relation r\n@attribute x numeric\n@data\n1\nhot\n",
	} {
		modeltest.Write(t, dir, name, text)
	}
	return dir
}

// Each comparison must hold for the usual reading or for the hot one, and not for the other.
func TestEveryFunctionTellsTwoMessagesApart(t *testing.T) {
	const usual, hot = `{"payload": {"temp": 66, "humidity": 5, "co2": 400}}` + "\n", `{"properties": {"temp": "130", "humidity": 6, "co2": 4}}` + "\n"
	dir := scoringDirectory(t)
	for functions, call := range map[string]string{
		"k-means k-means_lloyd g-means x-means hierarchical":          "distance, plain.arff%s) > 10",
		"linear_regression ols ridge lasso":                           "predict, classes.arff%s) > 0.5",
		"decision_tree random_forest naive_bayes Logistic_regression": "classify, classes.arff%s) = 1",
		"knn":                 "classify, classes.arff%s) = 1",
		"mlp lda qda":         "predict, classes.arff%s) = 1",
		"isolation_forest":    "is_anomaly, plain.arff%s) = 1",
		"pca pca_fit pca_cor": "applypca[0], plain.arff%s) NOT BETWEEN -5 AND 5",
	} {
		for function := range strings.FieldsSeq(functions) {
			for _, features := range []string{"", ", temp, humidity"} {
				source := function + "(" + fmt.Sprintf(call, features)
				if status, stdout, stderr := invoke(t, usual+hot, "eval", "--models", dir, source); status != 0 || stdout != hot || stderr != "" {
					t.Errorf("%s: exit %d, %q, %q", source, status, stdout, stderr)
				}
			}
		}
	}
	if status, stdout, stderr := invoke(t, usual, "eval", "--models", dir, "TensorFlow(sensor_safety_model, temp, humidity, co2) < 10"); status != 0 {
		t.Errorf("TensorFlow: exit %d, %q, %q", status, stdout, stderr)
	}
}

func TestCheckWithModels(t *testing.T) {
	const never = "can never be true"
	dir := scoringDirectory(t)
	for _, c := range []struct {
		source string
		status int
		says   string
	}{
		{"model_exists(plain.arff) = TRUE", 0, ""},
		{"logistic_regression(classifyprob, classes.arff, temp, humidity) > 0.9", 0, ""},
		{"mlp(predictprob, classes.arff) > 0.9 AND qda(predictprob, classes.arff) > 0.9 AND lda(predictprob, classes.arff) > 0.9", 0, ""},
		{"pca_fit(explainedvariance[0], plain.arff) > 0.7", 0, ""},
		{"pca_cor(explainedvariance[0], wide.arff) > 0.7", 0, never},
		{"pca_cor(explainedvariance[3], wide.arff) > 0.7", 0, never},
		{"isolation_forest(score, plain.arff, temp, humidity) > 1.2", 0, never},
		{"knn(classify, classes.arff) = 2", 0, "it is always from 0 to 1"},
		{"TensorFlow(sensor_safety_model, temp, humidity, co2) > 10", 0, never},
		{"isolation_forest(is_anomaly, classes.arff) = 1", 0, "put label=class in the model's settings"},
		{"ols(predict, absent.arff) > 1", 0, "absent.arff"},
		{"ols(predict, absent.arff) > 1 OR k-means(distance, broken.arff) > 1", 2, "broken.arff:5"},
		{"k-means(centroid[2], plain.arff) > 1", 2, "centroid"},
		{"TensorFlow(sensor_safety_model, temp) > 0.5", 2, "takes 3 features, and the selector gives 1"},
		{"TensorFlow(sensor_safety_model) > 0.5", 2, "must list the 3 features"},
	} {
		status, _, stderr := invoke(t, "", "check", "--models", dir, c.source)
		if status != c.status || !strings.Contains(stderr, c.says) || c.says == "" && strings.Contains(stderr, never) {
			t.Errorf("%s: exit %d, want %d and %q\n%s", c.source, status, c.status, c.says, stderr)
		}
	}
}

func TestEvalWithModels(t *testing.T) {
	const line = `{"properties": {"x": 5}}` + "\n"
	dir := scoringDirectory(t)
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"--models", dir, "ols(predict, line.arff) > 12"}, 1, ""},
		{[]string{"--models", dir, "--tenant", "acme", "ols(predict, line.arff) > 12"}, 0, line},
		{[]string{"--models", dir, "--tenant", "other", "ols(predict, line.arff) > 12"}, 1, ""},
		{[]string{"--models", dir, "--tenant", "other", "model_exists(tenants.acme.line.arff)"}, 1, ""},
		{[]string{"--models", dir, "ols(predict, absent.arff) > 12"}, 1, "(standard input):1: undecided"},
		{[]string{"ols(predict, line.arff) > 12"}, 1, "no directory of models is set"},
		{[]string{"--models", dir + "/absent", "TRUE"}, 2, "--models"},
		{[]string{"--tenant", "acme", "TRUE"}, 2, "--tenant needs --models"},
	} {
		status, stdout, stderr := invoke(t, line, append([]string{"eval"}, c.args...)...)
		if said := stdout + stderr; status != c.status || !strings.Contains(said, c.says) || c.says == "" && said != "" {
			t.Errorf("%q: exit %d, %q", c.args, status, said)
		}
	}
}
