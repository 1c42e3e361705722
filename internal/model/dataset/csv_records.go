package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxRowSize bounds encoding/csv, which takes some 50 bytes for each delimiter.
const maxRowSize = 1 << 20

// sheet is the text of a CSV file.
type sheet struct {
	text      string
	delimiter rune
}

// delimiterLine is how Excel is told the delimiter.
var delimiterLine = regexp.MustCompile(`^"?(?i:sep)=([^"\n\x{FFFD}])"?[,;\t ]*(?m:$)`)

// totalRow starts a row that sums the others.
var totalRow = regexp.MustCompile(`^"?(?i:(grand )?totals?|sum):?"?[,;\t|]`)

// withoutTotal takes off a last row of totals, unless another row starts so too: then the word is a value.
func withoutTotal(text string) string {
	start := strings.LastIndexByte(strings.TrimRight(text, "\n\t ,;|"), '\n') + 1
	if word := totalRow.FindString(text[start:]); word != "" && start > 0 && !strings.Contains(text[:start], "\n"+word) {
		return text[:start]
	}
	return text
}

// newSheet takes the delimiter that gives most of the first rows one width.
// A comma is the last choice, since it may be a decimal one.
func newSheet(text string) sheet {
	if found := delimiterLine.FindStringSubmatch(text); found != nil {
		return sheet{text[len(found[0]):], []rune(found[1])[0]}
	}
	const sampled = 50
	best, mostAlike := sheet{text, ','}, 0
	for _, delimiter := range "\t;,|" {
		s, widths, rows := sheet{text, delimiter}, map[int]int{}, 0
		_, _ = s.each(func(cells []string) error { // a fault is reported when the rows are read
			if widths[len(cells)]++; len(cells) > 1 && widths[len(cells)] > mostAlike {
				best, mostAlike = s, widths[len(cells)]
			}
			if rows++; rows == sampled {
				return io.EOF
			}
			return nil
		})
	}
	return best
}

// each visits the rows that are not empty, with their cells trimmed. It stops at an error, and gives the line reached.
func (s sheet) each(visit func(cells []string) error) (line int, err error) {
	text := strings.NewReader(s.text)
	row := &io.LimitedReader{R: text}
	reader := csv.NewReader(row)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = s.delimiter, -1, true
	reader.TrimLeadingSpace = s.delimiter != '\t'
	for {
		row.N = maxRowSize
		cells, err := reader.Read()
		if row.N == 0 && text.Len() > 0 {
			return line + 1, fmt.Errorf("the row is longer than %d MiB, or a quote is not closed", maxRowSize>>20)
		} else if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return fault.StartLine, fmt.Errorf("%w; put the whole cell in quotes, and double those inside it", fault.Err)
		} else if errors.Is(err, io.EOF) {
			return line, nil
		} else if err != nil {
			return line, err
		}
		line, _ = reader.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if filledWidth(cells) > 0 {
			if err := visit(cells); err != nil {
				return line, err
			}
		}
	}
}

// filledWidth counts the cells up to the last that is not empty.
func filledWidth(cells []string) int {
	width := len(cells)
	for width > 0 && cells[width-1] == "" {
		width--
	}
	return width
}
