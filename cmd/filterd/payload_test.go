package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// These are the examples of MAPS's filtering overview, but for its models.
func TestTheExamplesOfMAPSSelect(t *testing.T) {
	const line = `{"properties": {"format": "json", "sensorId": "s1"}, "payload": {"temperature": 41, "engine": {"temp": 90}, "metrics": [0, 0, 93],
		"title": "Thriller", "word": "lose", "underscored": "_a", "Country": "US", "releaseYear": 1982, "name": "Sam's",
		"level1": {"level2": {"array": [{"name": "test"}]}}}}`
	for _, source := range []string{
		"TRUE", "(3+3)*2 = 12", "20 BETWEEN 10 / 2 AND 30 - 8", "17 BETWEEN 16 AND 18", "releaseYear BETWEEN 1980 AND 1989",
		"name = 'Sam''s'", "title LIKE 'Thrill%'", "word LIKE 'l_se'", `underscored LIKE '\_%' ESCAPE '\'`,
		"'WORKS' IN ('no working','working','WORKS')", "Country IN (' UK', 'US', 'France')", "NOT (Country NOT IN (' UK', 'US', 'France'))",
		"level1.level2.array[0].name = 'test'", "( engine.temp > 85 )", "metrics[2] = 93f", "metrics[2] < 123.4e9", "sensorId is not null",
		"releaseYear IS NOT NULL", "field IS NULL", "NULL IS NULL", "{time} > 1700000000000",
		"EXTENSION('json', 'temperature') > 40", "NOT (EXTENSION(format, 'temperature') BETWEEN 20 AND 40)",
	} {
		if status, _, stderr := invoke(t, strings.ReplaceAll(line, "\n", ""), "eval", source); status != 0 {
			t.Errorf("%s: exit %d: %s", source, status, stderr)
		}
	}
}

func TestInspectReadsFieldsUnderAGivenSchema(t *testing.T) {
	entry := string(entrytest.Single(entrytest.Message{Payload: []byte{10}}, entrytest.Bytes(16, make([]byte, 8))))
	const record = `"{\"type\": \"record\", \"name\": \"R\", \"fields\": [{\"name\": \"n\", \"type\": \"int\"}]}"`
	for schema, want := range map[string]string{
		"": "its schema is not to be had here",
		`{"type": "AVRO", "data": ` + record + `}`:                  `"selected":[0]`,
		"\uFEFF" + `{"type": "AVRO", "schema": ` + record + "}\r\n": `"selected":[0]`,
		`{"type": "BYTES"}`:             `"verdict":"reject"`,
		`{"type": "AVRO", "data": "{"}`: "schema.json: ",
		`[]`:                            "is no schema",
	} {
		args := []string{"inspect", "--selector", "n = 5", "-"}
		if schema != "" {
			path := filepath.Join(t.TempDir(), "schema.json")
			if err := os.WriteFile(path, []byte(schema), 0o600); err != nil {
				t.Fatal(err)
			}
			args = append(args, "--schema", path)
		}
		if _, stdout, stderr := invoke(t, entry, args...); !strings.Contains(stdout+stderr, want) {
			t.Errorf("%s: got %s%s", schema, stdout, stderr)
		}
	}
}
