package operator

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Report is a command's result. Its exported fields are its JSON form.
type Report interface {
	Print(w io.Writer)
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`, "\f", `\f`)

// table aligns rows of cells, each of which it keeps on one line.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.ToValidUTF8(lineBreaks.Replace(fmt.Sprint(cell)), "\uFFFD")
	}
	fmt.Fprintln(t, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

func (t table) end() { _ = t.Flush() } // the command checks its writer

// shortened cuts text to some characters.
func shortened(text string, limit int) string {
	if cut := fmt.Sprintf("%.*s", limit, text); cut != text {
		return cut + "…"
	}
	return text
}

// shortName spells a topic as briefly as a command would take it.
func shortName(topic string) string {
	return strings.TrimPrefix(strings.TrimPrefix(topic, persistent), defaultNamespace+"/")
}

func counted[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func printNotes(w io.Writer, notes []string) {
	if len(notes) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range notes {
		fmt.Fprintln(w, "Note:", lineBreaks.Replace(note))
	}
}
