package operator

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// maxSampleBytes keeps what is written well within what a model directory reads.
const maxSampleBytes = 100 << 20

// Feature is a column of training data.
type Feature struct {
	Name  string
	Value *selector.Expression
}

// TrainingSampleOptions says which messages become rows, and what the columns are.
type TrainingSampleOptions struct {
	Topic    string
	Features []Feature
	Selector *selector.Expression // nil takes every message
	Entries  int64                // only so many of the newest; 0 for all
	Progress func(done, total int64)
}

// TrainingSample is training data made of stored messages.
type TrainingSample struct {
	Topic       string         `json:"topic"`
	Messages    int64          `json:"messages"` // read; each is in one of the next four counts
	Rows        int            `json:"rows"`
	Unselected  int64          `json:"unselected"`
	Undecided   int64          `json:"undecided"`
	Featureless int64          `json:"featureless"`
	Notes       []string       `json:"notes"`
	Table       *dataset.Table `json:"-"`

	options TrainingSampleOptions
	policy  subscription.Policy
	cells   [][]string // for each feature; empty is missing
	bytes   int
}

// TrainingSample reads a topic's newest messages, and acknowledges none.
func (c *Cluster) TrainingSample(ctx context.Context, o TrainingSampleOptions) (*TrainingSample, error) {
	t, err := c.topic(ctx, o.Topic)
	if err != nil {
		return nil, err
	}
	logs, err := each(ctx, slices.DeleteFunc(t.partitions, func(p partition) bool { return !p.exists }),
		func(ctx context.Context, p partition) (*stored.Log, error) {
			return stored.Describe(ctx, c.admin, p.name)
		})
	if err != nil {
		return nil, err
	}
	reader, err := c.newReader()
	if err != nil {
		return nil, err
	}
	defer reader.Client.Close()
	h := &TrainingSample{Topic: t.name, Notes: []string{}, options: o, cells: make([][]string, len(o.Features))}
	h.policy.Models, h.policy.DoubtMissingModels = c.Models, c.Models == nil
	spans, total := newestOfEach(logs, o.Entries)
	var done int64
	for i, log := range logs {
		if err := h.read(ctx, reader, log, spans[i], func(entries int64) { o.Progress(done+entries, total) }); err != nil {
			return nil, err
		}
		done += spans[i].Len()
	}
	return h, h.tabulate()
}

// newestOfEach shares a count of entries among partitions, in proportion to what they store.
func newestOfEach(logs []*stored.Log, entries int64) (spans []stored.Span, total int64) {
	var all int64
	for _, log := range logs {
		all += log.Len()
	}
	for _, log := range logs {
		share := shareOf(entries, log.Len(), all)
		spans, total = append(spans, stored.Span{Start: log.Len() - share, End: log.Len()}), total+share
	}
	return spans, total
}

func (h *TrainingSample) read(ctx context.Context, reader stored.Reader, log *stored.Log, span stored.Span, progressed func(entries int64)) error {
	var expressions []*selector.Expression
	for _, feature := range h.options.Features {
		expressions = append(expressions, feature.Value)
	}
	if h.options.Selector != nil {
		expressions = append(expressions, h.options.Selector)
	}
	evaluator, err := subscription.NewEvaluator(subscription.Scope{Topic: log.Topic, Policy: h.policy}, expressions...)
	if err != nil {
		return BadInput(err)
	}
	if err := evaluator.AwaitModels(ctx); isModelFault(err, h.policy.Models) {
		return badInput("%w\nhint: --models names the model directory", err)
	}
	var fault error
	err = reader.Read(ctx, log, span, func(m stored.Message) bool {
		if h.Messages += int64(max(1, m.Sealed)); m.Sealed > 0 {
			h.doubt(int64(m.Sealed), "only a consumer can open an encrypted batch")
		} else {
			fault = h.add(evaluator.Message(m.Message))
		}
		place, _ := log.Place(m.ID.Position)
		progressed(place - span.Start + 1)
		return fault == nil
	})
	if fault != nil {
		return fault
	}
	return err
}

func (h *TrainingSample) doubt(messages int64, why string) {
	if h.Undecided == 0 {
		h.Notes = append(h.Notes, "The first message that could not be read: "+why+".")
	}
	h.Undecided += messages
}

func (h *TrainingSample) add(e *subscription.Evaluation) error {
	features := e.Values[:len(h.cells)]
	if condition := e.Values[len(e.Values)-1]; h.options.Selector != nil && condition != selector.Unavailable() && !strings.EqualFold(cellOf(condition), "true") {
		h.Unselected++
		return nil
	}
	switch {
	case e.ForNow:
		return fmt.Errorf("a message cannot be read for now: %s", e.Doubt)
	case slices.Contains(e.Values, selector.Unavailable()):
		h.doubt(1, e.Doubt)
	case !slices.ContainsFunc(features, func(v selector.Value) bool { return cellOf(v) != "" }):
		h.Featureless++
	default:
		for i, value := range features {
			cell := cellOf(value)
			h.cells[i], h.bytes = append(h.cells[i], cell), h.bytes+max(len(cell)+1, maxSampleBytes/dataset.MaxCells+1)
		}
		if h.Rows++; h.bytes > maxSampleBytes {
			return badInput("after %d rows the data is too large to be a model; give --entries a lower number", h.Rows)
		}
	}
	return nil
}

func cellOf(value selector.Value) string {
	switch v := value.Any().(type) {
	case nil:
		return ""
	case string:
		if v == "NaN" {
			return ""
		}
		return strings.Clone(v)
	case float32:
		return numberCell(float64(v))
	case float64:
		return numberCell(v)
	default:
		return fmt.Sprint(v)
	}
}

func numberCell(number float64) string {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return ""
	}
	return dataset.FormatNumber(number)
}

func (h *TrainingSample) tabulate() error {
	if h.Rows == 0 {
		return fmt.Errorf("there is no row to write. %s", strings.Join(append([]string{h.summary()}, h.Notes...), " "))
	}
	h.Table = &dataset.Table{Cells: make([]float64, h.Rows*len(h.cells))}
	for i, feature := range h.options.Features {
		column, values := columnOf(feature.Name, h.cells[i])
		var absent int
		for row, value := range values {
			if h.Table.Cells[row*len(h.cells)+i] = value; math.IsNaN(value) {
				absent++
			}
		}
		if absent == h.Rows {
			return fmt.Errorf("no message has a value for %s, among %d; filterd try shows their properties", feature.Name, h.Rows)
		} else if absent > 0 {
			h.Notes = append(h.Notes, fmt.Sprintf("%s has no usable value in %s.", feature.Name, counted(absent, "row", "rows")))
		}
		h.Table.Columns = append(h.Table.Columns, column)
	}
	h.Table.SortValues()
	return nil
}

// columnOf is numeric unless most cells are words. A time is a number, as it is to a model, and among numbers a word is missing.
func columnOf(name string, cells []string) (column dataset.Column, values []float64) {
	var lead int // of numbers over words
	for _, cell := range cells {
		number, isNumber := dataset.ParseNumber(strings.TrimSpace(cell))
		if !isNumber {
			number, isNumber = value.Millis(cell)
		}
		if isNumber {
			lead++
		} else if number = math.NaN(); cell != "" {
			lead--
		}
		values = append(values, number)
	}
	if column.Name = name; lead >= 0 {
		return column, values
	}
	column.Kind = dataset.Nominal
	positions := map[string]int{}
	for row, cell := range cells {
		if cell == "" {
			continue
		}
		if _, isKnown := positions[cell]; !isKnown {
			positions[cell], column.Values = len(column.Values), append(column.Values, cell)
		}
		values[row] = float64(positions[cell])
	}
	return column, values
}

func (h *TrainingSample) summary() string {
	text := fmt.Sprintf("Read %s of %s: %s", counted(h.Messages, "message", "messages"), shortName(h.Topic), counted(h.Rows, "row", "rows"))
	for i, count := range []int64{h.Unselected, h.Featureless, h.Undecided} {
		if count > 0 {
			text += fmt.Sprintf(", %d %s", count, []string{"not selected", "with none of the features", "unreadable"}[i])
		}
	}
	return text + "."
}

// Print says what became of the messages.
func (h *TrainingSample) Print(w io.Writer) {
	fmt.Fprintln(w, h.summary())
	printNotes(w, h.Notes)
}
