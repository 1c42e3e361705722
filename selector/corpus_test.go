package selector

import (
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"testing"
)

type corpusCase struct {
	ID, Selector, Want, ActiveMQ string
	Properties                   map[string]string
}

func readCorpus(t testing.TB) []corpusCase { return readCases(t, "testdata/cases.jsonl") }

func readCases(t testing.TB, path string) []corpusCase {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var cases []corpusCase
	for decoder := json.NewDecoder(file); decoder.More(); {
		var c corpusCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func (c corpusCase) values(s *Selector) []Value {
	var values []Value
	for _, name := range s.Names() {
		text := c.Properties[name]
		n, _ := strconv.ParseInt(text, 10, 64)
		single, _ := strconv.ParseFloat(text, 32)
		double, _ := strconv.ParseFloat(text, 64)
		values = append(values, map[string]Value{
			"boolean": Bool(text == "true"), "byte": Byte(int8(n)), "short": Short(int16(n)), "int": Int(int32(n)),
			"long": Long(n), "float": Float(float32(single)), "double": Double(double), "string": String(text),
		}[c.Properties[name+"_jsmtype"]])
	}
	return values
}

func TestCorpus(t *testing.T) {
	cases := readCorpus(t)
	if len(cases) != 1284 {
		t.Fatalf("read %d cases, want 1284", len(cases))
	}
	for _, c := range cases {
		s, err := Compile(c.Selector)
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); c.Want != "error" || !ok || fault.Hint == "" {
				t.Errorf("%s: want %s, got %#v", c.ID, c.Want, err)
			}
			continue
		}
		values := c.values(s)
		if got := strconv.FormatBool(s.Eval(values) == True); got != c.Want {
			t.Errorf("%s: %s gave %s, want %s", c.ID, keepStart(c.Selector), got, c.Want)
		}
		if allocations := testing.AllocsPerRun(1, func() { s.Eval(values) }); allocations > 0 {
			t.Errorf("%s: evaluating allocates", c.ID)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range readCorpus(f)[:309] {
		if len(c.Selector) < 200 {
			f.Add(c.Selector, "5", false)
		}
	}
	for _, c := range readCases(f, recordedCases)[:200] {
		f.Add(c.Selector, "5", true)
	}
	for _, c := range extendedCases {
		f.Add(c.selector, "5", false)
	}
	f.Fuzz(func(t *testing.T, source, text string, starlight bool) {
		dialect := Default
		if starlight {
			dialect = Starlight
		}
		s, err := dialect.Compile(source)
		if fault, ok := errors.AsType[*Error](err); ok {
			checkPrintable(t, fault)
			return
		}
		values := make([]Value, len(s.Names()))
		for i := range values {
			values[i] = Text(text)
		}
		result := s.Eval(values)
		if tree, _ := dialect.checkedTree(source); result == Undecided && !starlight && !tree.hasCall() {
			t.Fatal("undecided, though every value is there")
		}
		if explained := s.Explain(values, nil).Clauses[0].Result; explained != result {
			t.Fatalf("%v, but explained as %v", result, explained)
		}
		if never := s.NeverTrue(nil); never != nil && result == True {
			t.Fatalf("true, but: %s", never.Message)
		}
		if len(Differences(source, nil)) == 0 {
			if other, err := (1 - dialect).Compile(source); err != nil || fate(other.Eval(values)) != fate(result) {
				t.Fatalf("the dialects differ with no warning (%v)", err)
			}
		}
		var index Index
		var row Row
		for id := range fewSelectors + 1 {
			index.Add(id, s, s.slots)
		}
		row.Reset(len(values))
		for slot, value := range values {
			row.Set(slot, value)
		}
		if hits := index.Match(&row, nil); (len(hits) > 0) != (result == True || result == Undecided) {
			t.Fatalf("%v alone, but %v through an index", result, hits)
		}
	})
}
