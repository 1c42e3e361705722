package selectortest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// CorpusCase is a line of a file in selector/testdata, whose README describes it.
type CorpusCase struct {
	ID, Selector, Want, ActiveMQ string
	Properties                   map[string]string
}

// ReadCorpus reads the cases of the JMS specification.
func ReadCorpus(t testing.TB) []CorpusCase { return ReadCases(t, CaseFile("cases.jsonl")) }

// ReadCases reads a file of JSON lines.
func ReadCases(t testing.TB, path string) []CorpusCase {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var cases []CorpusCase
	for decoder := json.NewDecoder(file); decoder.More(); {
		var c CorpusCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

// Values gives the case's properties in the order of the selector's names.
func (c CorpusCase) Values(s *selector.Selector) []selector.Value {
	var values []selector.Value
	for _, name := range s.Names() {
		text := c.Properties[name]
		n, _ := strconv.ParseInt(text, 10, 64)
		single, _ := strconv.ParseFloat(text, 32)
		double, _ := strconv.ParseFloat(text, 64)
		values = append(values, map[string]selector.Value{
			"boolean": selector.Bool(text == "true"), "byte": selector.Byte(int8(n)), "short": selector.Short(int16(n)), "int": selector.Int(int32(n)),
			"long": selector.Long(n), "float": selector.Float(float32(single)), "double": selector.Double(double), "string": selector.String(text),
		}[c.Properties[name+"_jsmtype"]])
	}
	return values
}

// CaseFile gives the path of a file in selector/testdata, which the tests of several packages read.
func CaseFile(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "../../../selector/testdata", name)
}

// RecordedCases is the file of answers from Starlight's engine.
var RecordedCases = CaseFile("starlight.jsonl")
