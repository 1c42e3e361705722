package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/pulsar-filter/pulsar-filter/integration/soak/history"
)

// shownOfEach bounds the violations that are spelt out for one subscription.
const shownOfEach = 5

// report is the outcome of a run.
type report struct {
	seed            uint64
	took            time.Duration
	sent, confirmed int
	injected        map[string]int
	counters        []map[string]int // the plugin's, for each round
	rows            []row
	remarks         []string // on stalls
	discards        []string
	pluginFaults    []string
}

// row is one subscription's outcome.
type row struct {
	spec
	title              string
	delivered, repeats int
	ours, pulsars      []history.Violation // the latter befell a control too
}

func (r *run) report() *report {
	result := &report{
		seed: r.seed, took: r.now(), injected: r.injected, counters: r.counters, remarks: r.stalls, discards: r.discards, pluginFaults: r.pluginFaults(),
	}
	if len(r.stalls) > 0 && r.lastTrouble != nil {
		result.remarks = append(result.remarks, "the last error of a client was "+r.lastTrouble.Error())
	}
	for _, t := range r.topics {
		result.sent += len(t.messages)
		for _, m := range t.messages {
			if m.Confirmed {
				result.confirmed++
			}
		}
	}
	for _, s := range r.subscriptions { // a control comes before those that refer to it
		s.record.Messages = s.topic.messages
		seen := map[int]bool{}
		for _, d := range s.record.Deliveries {
			seen[d.Number] = true
		}
		line := row{spec: s.spec, title: s.record.Name, delivered: len(seen), repeats: len(s.record.Deliveries) - len(seen)}
		for _, v := range history.Check(&s.record) {
			if s.control || v.InControl {
				line.pulsars = append(line.pulsars, v)
			} else {
				line.ours = append(line.ours, v)
			}
		}
		result.rows = append(result.rows, line)
	}
	return result
}

// passed also needs the run to have reached its end, which a stall prevents even if it is Pulsar's.
// Pulsar can stall at chunks with no filter.
func (r *report) passed() bool {
	return len(r.remarks)+len(r.pluginFaults) == 0 && !slices.ContainsFunc(r.rows, func(each row) bool { return len(each.ours) > 0 })
}

func (r *report) totals() map[string]int {
	totals := map[string]int{}
	for _, round := range r.counters {
		for name, count := range round {
			totals[name] += count
		}
	}
	return totals
}

func (r *report) write(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "Seed %d: %d messages sent and %d confirmed, in %d rounds and %v.\n", r.seed, r.sent, r.confirmed, len(r.counters), r.took.Round(time.Second))
	for _, each := range r.rows {
		writeViolations(table, each.title, each.ours)
		writeViolations(table, each.title+", with no filter too", each.pulsars)
	}
	for _, line := range slices.Concat(r.discards, r.remarks, r.pluginFaults) {
		fmt.Fprintln(table, line)
	}
	writeCounts(table, "fault", r.injected)
	writeCounts(table, "the plugin's counter", r.totals())
	fmt.Fprintln(table, "\nsubscription\tdelivered\trepeats\tviolations\twith no filter too")
	for _, each := range r.rows {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", each.title, each.delivered, each.repeats, len(each.ours), len(each.pulsars))
	}
	fmt.Fprintln(table)
	if r.passed() {
		fmt.Fprintln(table, "PASS")
	} else {
		fmt.Fprintln(table, "FAIL")
	}
	return table.Flush()
}

func writeCounts(table io.Writer, heading string, counts map[string]int) {
	fmt.Fprintf(table, "\n%s\tcount\n", heading)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(table, "%s\t%d\n", name, counts[name])
	}
}

func writeViolations(out io.Writer, title string, violations []history.Violation) {
	for _, v := range violations[:min(len(violations), shownOfEach)] {
		fmt.Fprintf(out, "%s: message %d is %s: %s\n", title, v.Number, v.Kind, v.Detail)
	}
}
