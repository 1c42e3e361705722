package dataset

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// show spells a table on one line, with each cell as its number.
func show(t *Table) string {
	var parts []string
	for _, c := range t.Columns {
		parts = append(parts, c.Name+[]string{"", "{", "<"}[c.Kind]+strings.Join(c.Values, "|")+[]string{"", "}", ">"}[c.Kind])
	}
	text := strings.Join(parts, ",")
	for i := range t.Rows() {
		text += " /"
		for _, cell := range t.Row(i) {
			text += " " + FormatNumber(cell)
		}
		if t.Weights != nil {
			text += fmt.Sprint(" *", t.Weights[i])
		}
	}
	return text
}

type file struct{ name, content, want string }

const twoColumns = "@relation r\n@attribute a numeric\n@attribute c {x,y}\n@data\n"

func dated(pattern, row string) string { return "@attribute d date " + pattern + "\n@data\n" + row }

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var goodARFF = []file{
	{"comments anywhere", "% top\n\n@relation r % so\n@attribute a real%x\n@attribute c {x,'5%'} % y\n@data\n%\n1,x % z\n\n2,'5%'\n%\n%", "a,c{x|5%} / 1 0 / 2 1"},
	{"keywords in any case", "@RELATION r\n@Attribute a NUMERIC\n@attribute A Integer\n@DATA\n1,2", "a,A / 1 2"},
	{"runs of separators", twoColumns + " 1 ,\t,y,\n2\tx\n3 y", "a,c{x|y} / 1 1 / 2 0 / 3 1"},
	{"quotes and escapes", `@attribute "a b" {'it\'s', "\\", 'l\n', '\%', ''}` + "\n@attribute CO₂-1 real\n@data\n\"it's\",'1'", "a b{it's|\\|l\n|%|},CO₂-1 / 0 1"},
	{"ranges and exponents", "@attribute a real [0,1]\n@attribute b integer[1,9]\n@data\n-1.5E-2,+3", "a,b / -0.015 3"},
	{"a class is its position", "@attribute c{1,0}\n@data\n1\n0", "c{1|0} / 0 / 1"},
	{"missing values", "@attribute a real\n@attribute s string\n@data\n?,'?'\nNaN,?\n1,b", "a,s<?|b> / NaN 0 / NaN NaN / 1 1"},
	{"sparse rows", twoColumns + "{0 3.5, 1 y}\n{}\n{1 ?}", "a,c{x|y} / 3.5 1 / 0 0 / 0 NaN"},
	{"a sparse row without its string", "@attribute s string\n@data\n{}", "s<> / NaN"},
	{"weights", twoColumns + "1,x\n2,y,{2.5}\n{0 3}, {0}\n4,x", "a,c{x|y} / 1 0 *1 / 2 1 *2.5 / 3 0 *0 / 4 0 *1"},
	{"a mark and CRLF", "\ufeff" + strings.ReplaceAll(twoColumns, "\n", "\r\n") + "1,y\r\n", "a,c{x|y} / 1 1"},
	{"UTF-16", utf16(twoColumns + "1,y"), "a,c{x|y} / 1 1"},
	{"the default date", dated("", "1970-01-02T00:00:01"), "d / 86401000"},
	{"a date with a blank", dated(`"yyyy-MM-dd HH:mm:ss.SSS"`, `"1970-1-2 0:00:01.500"`), "d / 86401500"},
	{"a date with no separators", dated("yyyyMMdd", "19700111"), "d / 864000000"},
	{"a date with a zone", dated(`"dd MMM yy hh:mm a XXX"`, "'01 Jan 70 01:00 PM +02:00'"), "d / 39600000"},
}

var badARFF = []file{
	{"nothing", "", ":1: the file ends before @data"},
	{"no rows", twoColumns, ":4: there are no rows"},
	{"CSV", "a,b\n1,2", `:1: found "a" where @relation`},
	{"no attribute", "@data\n1", ":1: no @attribute"},
	{"an undeclared value", twoColumns + "1,x\n1,X", `:6: "X" is not among the values of "c", which are x, y`},
	{"an empty field", twoColumns + ",x", `:5: "a" needs a finite number`},
	{"a short row", twoColumns + "1,", ":5: the row has 1 of 2 values"},
	{"a long row", twoColumns + "1,x,2", ":5: the row has more than 2 values"},
	{"infinity", twoColumns + "1e999,x", ":5: \"a\" needs a finite number"},
	{"an open quote", twoColumns + "1,'x\n2,y'", ":5: a quote is not closed"},
	{"a doubled quote", twoColumns + "1,'x''y'", `:5: a quote inside quotes is written \'`},
	{"relational", "\n@attribute bag relational", `:2: attribute "bag": relational attributes are not supported`},
	{"a name with a blank", "@attribute a b real", `:1: attribute "a": "b" is no type`},
	{"two of a name", "@attribute a real\n@attribute a real\n@data", `:3: there are two columns named "a"`},
	{"Windows-1252", "@attribute a {\xe9}", `:1: attribute "a": "\xe9" is not UTF-8`},
	{"two of a value", "@attribute a {x,x}", `:1: attribute "a": "x" is listed twice`},
	{"an open list", "@attribute a {x,y\n@data", ":1: attribute \"a\": found the end of the line"},
	{"an index too high", twoColumns + "{2 1}", ":5: found \"2\" where } or an index from 0 to 1"},
	{"an index twice", twoColumns + "{0 1, 0 2}", ":5: index 0 needs exactly one value"},
	{"a negative weight", twoColumns + "1,x,{-1}", ":5: a weight is a number"},
	{"a bad date", dated("", "1970-13-01T00:00:00"), `:3: "d" needs a date like`},
	{"a zone by name", dated("'yyyy z'", "'1970 CET'"), `:3: "d" needs a date like`},
	{"a week's number", dated("yyyy-ww", "1970-01"), `:1: attribute "d": "w" is not supported`},
}

var goodCSV = []file{
	{"words are sorted", "a,c\n1,y\n2,x\n", "a,c{x|y} / 1 1 / 2 0"},
	{"one column", "a\n1\n2", "a / 1 / 2"},
	{"a mark and CRLF", "\ufeffa,b\r\n1,2\r\n", "a,b / 1 2"},
	{"a lone CR", "a,b\r1,2\r", "a,b / 1 2"},
	{"UTF-16 with tabs", utf16("a\tb\tc\r\n1\t\t2,5\r\n"), "a,b,c / 1 NaN 2.5"},
	{"a title in another encoding", "\xb0C\na,b\n1,2", "a,b / 1 2"},
	{"semicolons and decimal commas", "t, C;v, mm\n1,5;2\n-3;1.234,5", "t, C,v, mm / 1.5 2 / -3 1234.5"},
	{"semicolons and points", "a;b\n1.5;1.250", "a,b / 1.5 1.25"},
	{"three decimals by custom", "a;b\n1,250;2", "a,b / 1.25 2"},
	{"three decimals in a plain file", "a,b\n1.250,2", "a,b / 1.25 2"},
	{"thousands, as the other column shows", "a,b\n\"1,250\",2.5", "a,b / 1250 2.5"},
	{"thousands with blanks", "a;b\n1\u00a0250,5;1'000", "a,b / 1250.5 1000"},
	{"sep=", "sep=:\na:b\n1:2", "a,b / 1 2"},
	{"quotes", "\"a\",\"b \"\"c\"\"\"\n\"1\", \"x,\ny\"", "a,b \"c\"{x,\ny} / 1 0"},
	{"empty rows and columns", "\n,a,,b,,\n,1,,2,,\n,,,,,\n\n,3,,4,,\n,,,,,\n", "a,b / 1 2 / 3 4"},
	{"titles", "Pumps,\nMay 2024\n# from a, b\n\na,b\n1,2", "a,b / 1 2"},
	{"a row of totals", "id,a\nx,1\ny,2\nTotal,3\n,\n", "id{x|y},a / 0 1 / 1 2"},
	{"total as a value", "id,a\nTotal,1\nTotal,3", "id{Total},a / 0 1 / 0 3"},
	{"row numbers", ",a,b\n0,1,2\n1,3,4", "a,b / 1 2 / 3 4"},
	{"missing values", "a,b\n,x\nNA,?\n#N/A,\n1,x", "a,b{x} / NaN 0 / NaN NaN / NaN NaN / 1 0"},
	{"booleans", "a,b\n1,TRUE\n2,False", "a,b{false|true} / 1 1 / 2 0"},
	{"dates", "d,a\n1970-01-02,1\n1970-01-01 00:00:01,2\n1970-01-01T02:00:00+02:00,3", "d,a / 86400000 1 / 1000 2 / 0 3"},
}

var badCSV = []file{
	{"nothing", "\n", ":1: the file is empty"},
	{"no rows", "a,b\n", ":1: there are no rows"},
	{"no header", "1,2,x\n3,4,y", ":1: the first row must name the columns"},
	{"a workbook", "PK\x03\x04\x00", ":1: this is not text"},
	{"two of a name", "\na,a\n1,2", `:2: there are two columns named "a"`},
	{"a mistake among numbers", "a,b\n1,2\n1O,2\n3,4", `:3: "a" has numbers, but here "1O"`},
	{"a short row, after sep=", "sep=;\na;b\n1;2\n1", ":4: the row has 1 cells"},
	{"a long row", "a,b\n1,2\n1,2,3", ":3: the row has 3 cells"},
	{"a column with no name", "a,,b\n1,2,3", `:2: column 2 has "2", but no name`},
	{"an open quote", "a,b\n1,2\n3,\"4\n5,6\n", ":3: extraneous or missing \""},
	{"thousands or decimals", "a,b\n\"1,250\",2", `:2: "a" has "1,250", which may be thousands or decimals`},
	{"the same with semicolons", "a;b\n1.250;2", `:2: "a" has "1.250", which may be`},
	{"both marks", "a;b\n1,5;1\n1.5;1", `:3: "a" has "1.5", but another decimal mark`},
	{"percentages", "a,b\n5%,1", `:2: "a" has "5%"; save numbers with no unit`},
	{"a local date", "a,b\n01/02/2024,1", `:2: "a" has "01/02/2024", where the day or the month may come first`},
	{"both orders", "a,b\n13/02/2024,1\n02/13/2024,1", `:2: "a" has "13/02/2024", and the day and month the other way round`},
	{"no century", "a,b\n1 Feb 24,1", `:2: "a" has "1 Feb 24", a date among words, or one whose century`},
	{"no such day", "a,b\n2024/02/28,1\n2024/02/30,1", `:3: "a" has dates, but here "2024/02/30"`},
	{"a zone by name", "a,b\n2024/02/28 10:00:00 CET,1", `:2: "a" has "2024/02/28 10:00:00 CET", a date among words, or one whose century, month or zone`},
	{"a name in Windows-1252", "\xb0C,b\n1,2", `:1: "\xb0C" is not UTF-8`},
	{"a mistake of case", "a,b\nworn,1\nWorn,1", `:3: "a" has "Worn", and "worn" above`},
	{"two forms of an accent", "a,b\n\u00e9,1\ne\u0301,1", `:3: "a" has "e\u0301", and "\u00e9" above`},
	{"a false mark", "\ufeffa\n\xfd", `:2: "\xfd" is not UTF-8`},
	{"too long", "a,b\n" + strings.Repeat(",", 2*maxRowSize), ":2: the row is longer than 1 MiB"},
	{"too wide", strings.Repeat("a,", 3*maxColumns), ":1: there are more than 10000 columns"},
}

func TestRead(t *testing.T) {
	for name, files := range map[string][]file{"f.arff": goodARFF, "f.CSV": goodCSV} {
		for _, f := range files {
			t.Run(name+" "+f.name, func(t *testing.T) {
				if table, err := Read(name, []byte(f.content), Choice{}); err != nil {
					t.Error(err)
				} else if got := show(table); got != f.want {
					t.Errorf("got  %q\nwant %q", got, f.want)
				}
			})
		}
	}
}

func TestAnErrorNamesTheFileTheLineAndTheCause(t *testing.T) {
	for name, files := range map[string][]file{"f.arff": badARFF, "f.csv": badCSV} {
		for _, f := range files {
			if _, err := Read(name, []byte(f.content), Choice{}); err == nil || !strings.HasPrefix(err.Error(), name+f.want) {
				t.Errorf("%s: got %v, want %s%s", f.name, err, name, f.want)
			}
		}
	}
}

func TestSparseRowsCannotFillMemory(t *testing.T) {
	var text strings.Builder
	for i := range maxColumns {
		fmt.Fprintf(&text, "@attribute a%d real\n", i)
	}
	text.WriteString("@data\n" + strings.Repeat("{}\n", 1_000_000))
	if _, err := Read("f.arff", []byte(text.String()), Choice{}); err == nil || err.Error() != "f.arff:12002: "+errTooManyCells.Error() {
		t.Error(err)
	}
}

func FuzzARFF(f *testing.F) { fuzz(f, "f.arff", append(goodARFF, badARFF...)) }
func FuzzCSV(f *testing.F)  { fuzz(f, "f.csv", append(goodCSV, badCSV[:len(badCSV)-2]...)) }

// fuzz requires an error with a line, or a sound table that survives being written as ARFF.
func fuzz(f *testing.F, name string, seeds []file) {
	for _, seed := range seeds {
		f.Add([]byte(seed.content))
	}
	placed := regexp.MustCompile(`^f\.\w+:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, content []byte) {
		table, err := Read(name, content, Choice{})
		if err != nil {
			if !placed.MatchString(err.Error()) || len(err.Error()) > 1500 {
				t.Fatal(err)
			}
			return
		}
		for i, cell := range table.Cells {
			if c := table.Columns[i%len(table.Columns)]; math.IsInf(cell, 0) || c.Kind != Numeric && (cell < 0 || cell >= float64(len(c.Values))) {
				t.Fatalf("a bad cell in %s", show(table))
			}
		}
		if want, got := show(table), show(rewritten(t, table, ARFF)); got != want && !strings.Contains(want, "<") && !strings.Contains(want, "\ufffd") {
			t.Fatalf("got  %q\nwant %q", got, want) // sparse rows may list texts in another order
		}
	})
}
