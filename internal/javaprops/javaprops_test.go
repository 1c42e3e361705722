package javaprops

import (
	"slices"
	"strings"
	"testing"
)

var files = []struct {
	name, content string
	want          []Entry
}{
	{"every separator", "a=1\nb:2\nc 3\nd\t = \t4\ne\nf==5", []Entry{{"a", "1", 1}, {"b", "2", 2}, {"c", "3", 3}, {"d", "4", 4}, {"e", "", 5}, {"f", "=5", 6}}},
	{"comments do not continue", "# a=1 \\\nb=2 # kept\n  ! c=3\n\n", []Entry{{"b", "2 # kept", 2}}},
	{"trailing blanks stay", "a=1 \n", []Entry{{"a", "1 ", 1}}},
	{"continued across CRLF", "a=1,\\\r\n   2\r\nb=3\r\n", []Entry{{"a", "1,2", 1}, {"b", "3", 3}}},
	{"a key continued across CR", "a\\\r  b=1\rc=2", []Entry{{"ab", "1", 1}, {"c", "2", 3}}},
	{"continued by what looks like a comment", "a=\\\n#1", []Entry{{"a", "#1", 1}}},
	{"continued by nothing", "a=1\\\n\nb=2\\", []Entry{{"a", "1", 1}, {"b", "2", 3}}},
	{"an escaped backslash ends the line", "a=C:\\\\\nb=2", []Entry{{"a", `C:\`, 1}, {"b", "2", 2}}},
	{"escapes", `a\ \:\=b=http\://h\t\n\q\é`, []Entry{{"a :=b", "http://h\t\nqé", 1}}},
	{"a surrogate pair", `a=\u00E9\ud83d\ude00`, []Entry{{"a", "é😀", 1}}},
	{"nothing is expanded", "a=${HOME}\nb=${a", []Entry{{"a", "${HOME}", 1}, {"b", "${a", 2}}},
	{"UTF-8", "a=é😀", []Entry{{"a", "é😀", 1}}},
	{"UTF-8 with a mark", "\ufeffa=é", []Entry{{"a", "é", 1}}},
	{"Latin-1", "a=\xe9", []Entry{{"a", "é", 1}}},
	{"UTF-16 with a mark", "\xff\xfea\x00=\x00\xe9\x00", []Entry{{"a", "é", 1}}},
}

func TestParse(t *testing.T) {
	for _, file := range files {
		t.Run(file.name, func(t *testing.T) {
			if got, err := Parse([]byte(file.content)); err != nil || !slices.Equal(got, file.want) {
				t.Errorf("got %#v, %v", got, err)
			}
		})
	}
}

func TestABadEscapeNamesItsLineAndNoMore(t *testing.T) {
	for _, value := range []string{`C:\users\secret`, `secret\u12`, `secret\u+123`, `secret\u`} {
		_, err := Parse([]byte("a=1\nb=" + value))
		if err == nil || !strings.HasPrefix(err.Error(), `line 2: \u needs four`) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range files {
		f.Add([]byte(file.content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		entries, _ := Parse(content)
		for i := 1; i < len(entries); i++ {
			if entries[i].Line <= entries[i-1].Line {
				t.Fatalf("out of order: %#v", entries)
			}
		}
	})
}
