package payload

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

var (
	errCSV       = errors.New("the payload is not CSV: a quote is astray, lines differ in width, or it is empty")
	errSeparator = errors.New("the CSV has one column, which holds a semicolon, a tab or a bare CR: only commas separate")
)

// bindCSV takes a lone line as the record, and the first of several as their header.
func bindCSV(root *node) decoder {
	return func(_ *Scratch, data []byte, out []selector.Value) error {
		lines := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark))))
		lines.TrimLeadingSpace = true
		first, err := lines.Read()
		if err != nil {
			return errCSV
		}
		if len(first) == 1 && strings.ContainsAny(first[0], ";\t\r") {
			return errSeparator
		}
		lines.ReuseRecord = true
		record, err := lines.Read()
		if errors.Is(err, io.EOF) {
			for _, child := range root.children {
				if child.index < 0 { // any column may be the one of that name
					child.fill(out, selector.Unavailable())
				}
			}
			setRow(csvColumns(root, nil, len(first)), first, 0, out)
			return nil
		}
		columns := csvColumns(root, first, len(first))
		for row := 0; err == nil; row++ {
			setRow(columns, record, row, out)
			record, err = lines.Read()
		}
		if !errors.Is(err, io.EOF) {
			return errCSV
		}
		return nil
	}
}

// csvColumns finds the column that each wanted name or index stands for.
func csvColumns(root *node, header []string, width int) map[*node]int {
	columns := map[*node]int{}
	for _, item := range root.items {
		if item.index < int64(width) {
			columns[item] = int(item.index)
		}
	}
	for column, name := range slices.Backward(header) {
		if child := root.member(strings.TrimSpace(name)); child != nil {
			columns[child] = column
		}
	}
	return columns
}

func setRow(columns map[*node]int, record []string, row int, out []selector.Value) {
	index := strconv.Itoa(row)
	for n, column := range columns {
		if row == 0 {
			n.set(out, selector.Text(record[column]))
		}
		n.member(index).set(out, selector.Text(record[column]))
	}
}
