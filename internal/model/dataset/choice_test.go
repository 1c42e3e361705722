package dataset

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func shown(name, content string, choice Choice) string {
	table, err := Read(name, []byte(content), choice)
	if err != nil {
		return err.Error()
	}
	return show(table)
}

func TestOtherColumnsCannotSpoilAFile(t *testing.T) {
	const hint = "list those to learn from in f.properties, as features=a,b"
	choice := Choice{Features: []string{"b", "a"}, LastIsLabel: true}
	for _, other := range [][3]string{
		{"x", "1", "1O"}, {"x", "5%", "6%"}, {"x", "worn", "Worn"}, {"x", "01/02/2024", "02/02/2024"}, {"x", "1,5", "1.5"},
		{"", "p", "q"}, {"x;x", "1;2", "1;2"}, {"\xb0C", "1", "2"}, {"x", "\xe9", "\xe8"},
	} {
		text := "a;" + other[0] + ";b;c\n1;" + other[1] + ";2;u\n3;" + other[2] + ";4;v\n"
		if got := shown("f.csv", text, Choice{}); !strings.HasSuffix(got, hint) {
			t.Errorf("%q gives %s", text, got)
		}
		if got := shown("f.csv", text, choice); got != "b,a,c{u|v} / 2 1 0 / 4 3 1" {
			t.Errorf("with features, %q gives %s", text, got)
		}
	}
	for _, other := range []string{"real", "{p,p}", "{q}", "date yyyy-ww", "blob", "{\xe9}"} {
		text := "@attribute a real\n@attribute x " + other + "\n@attribute b real\n@attribute c {u,v}\n@data\n1,p,2,u\n{0 3, 1 p, 2 4, 3 v}"
		if got := shown("f.arff", text, Choice{}); !strings.HasSuffix(got, hint) {
			t.Errorf("%q gives %s", text, got)
		}
		if got := shown("f.arff", text, choice); got != "b,a,c{u|v} / 2 1 0 / 4 3 1" {
			t.Errorf("with features, %q gives %s", text, got)
		}
	}
}

func TestAChoiceOfColumns(t *testing.T) {
	const csv, arff = "a,b,c\n1,2,3", "@attribute a real\n@attribute s string\n@attribute c blob\n@data\n1,x,3"
	a := []string{"a"}
	for _, c := range []struct {
		name, content string
		choice        Choice
		want          string
	}{
		{"f.csv", csv, Choice{Features: a}, "a / 1"},
		{"f.csv", csv, Choice{Features: []string{"c"}, Label: "a", LastIsLabel: true}, "c,a / 3 1"},
		{"f.csv", csv, Choice{Label: "a"}, "a,b,c / 1 2 3"},
		{"f.csv", "a,2023,2024\n1,2,3", Choice{Features: []string{"2024"}}, "2024 / 3"},
		{"f.csv", csv, Choice{Features: []string{"A"}, Label: "B"}, "A,B / 1 2"},
		{"f.csv", "A,a\n1,2", Choice{Features: a}, "a / 2"},
		{"f.arff", arff, Choice{Features: []string{"A"}}, "A / 1"},
		{"f.csv", csv, Choice{Features: []string{"d"}}, `f.csv:1: the settings name the column "d", but there are only "a, b, c"`},
		{"f.csv", csv, Choice{Features: []string{"c"}, LastIsLabel: true}, `f.csv:1: features names "c", which is the label`},
		{"f.csv", "a,a\n1,2", Choice{Features: a}, `f.csv:1: there are two columns named "a"`},
		{"f.arff", arff, Choice{Features: a, Label: "s"}, "a,s<x> / 1 0"},
		{"f.arff", arff, Choice{Features: a, LastIsLabel: true}, `f.arff:4: attribute "c": "blob" is no type`},
		{"f.csv", "a,b,c\n1,2,5%", Choice{Features: a, LastIsLabel: true}, `f.csv:2: "c" has "5%"; save numbers with no unit or format. The last column is read as the label`},
		{"f.arff", arff, Choice{Features: []string{"s"}}, `f.arff:4: features names "s", but a string is never a feature`},
	} {
		if got := shown(c.name, c.content, c.choice); got != c.want && (!strings.HasPrefix(c.want, "f.") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%+v: got %s, want %s", c.choice, got, c.want)
		}
	}
}

func TestEverySpellingOfADateGivesTheSameTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	times := []time.Time{time.Date(2018, 10, 15, 0, 0, 0, 0, time.UTC)} // it shows which comes first
	for range 200 {
		times = append(times, time.Unix(60*random.Int64N(40_000_000), 0).UTC())
	}
	read := func(layout string) string {
		text := "d;a\n"
		for _, at := range times {
			text += at.Format(layout) + ";1\n"
		}
		return shown("f.csv", text, Choice{})
	}
	if got := read(time.DateOnly); !strings.HasPrefix(got, "d,a / 1539561600000 1 /") {
		t.Fatal(got)
	}
	for _, day := range []string{
		"2006/01/02", "2006.1.2", "2006-1-2", "2 Jan 2006", "02-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2 2006", "Mon, 02 Jan 2006",
		"2006-Jan-02", "02/01/2006", "2.1.2006", "1/2/2006", "01-02-2006", "2. Jan. 2006",
	} {
		if got := read(day); got != read(time.DateOnly) {
			t.Errorf("%s: %.200s", day, got)
		}
		for _, clock := range []string{" 15:04", " 3:04 PM", ", 3:04:05pm", "T15:04:05.000Z", " 15:04:05 UTC", " 15:04:05 -0700", " 15:04:05-07"} {
			if got := read(day + clock); got != read(time.RFC3339) {
				t.Errorf("%s%s: %.200s", day, clock, got)
			}
		}
	}
}

// The changelog gives this command.
func TestAFileInWindows1252OpensOnceItIsConverted(t *testing.T) {
	convert := exec.CommandContext(t.Context(), "iconv", "-f", "WINDOWS-1252", "-t", "UTF-8")
	convert.Stdin = bytes.NewReader([]byte("\xb0C;\x80;c\n1\xa0250,5;2;us\xe9"))
	converted, err := convert.Output()
	if got := shown("f.csv", string(converted), Choice{}); err != nil || got != "°C,€,c{usé} / 1250.5 2 0" {
		t.Error(got, err)
	}
}
