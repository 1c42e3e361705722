package payload

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

var errCSV = errors.New("the payload is not valid CSV")

// bindCSV takes a lone line as the record, and the first of several as their header.
func bindCSV(root *node) decoder {
	return func(_ *Scratch, data []byte, out []selector.Value) error {
		lines := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark))))
		lines.TrimLeadingSpace = true
		first, err := lines.Read()
		if err != nil {
			return errCSV
		}
		lines.ReuseRecord = true
		record, err := lines.Read()
		if errors.Is(err, io.EOF) {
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
		if child := root.member(name); child != nil {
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
