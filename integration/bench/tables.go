package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// figure is one thing that is read off each sample.
type figure func(sample) float64

func kiloRate(s sample) float64 { return s.rate / 1000 }

func (f figure) spread(samples []sample) (least, median, most float64) {
	var values []float64
	for _, s := range samples {
		values = append(values, f(s))
	}
	if len(values) == 0 {
		return 0, 0, 0
	}
	slices.Sort(values)
	return values[0], (values[(len(values)-1)/2] + values[len(values)/2]) / 2, values[len(values)-1]
}

func (f figure) median(samples []sample) float64 {
	_, median, _ := f.spread(samples)
	return median
}

func rounded(value float64) string {
	switch {
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

func (f figure) cell(samples []sample) string {
	if len(samples) == 0 {
		return ""
	}
	least, median, most := f.spread(samples)
	cell := fmt.Sprintf("%s (%s-%s)", rounded(median), rounded(least), rounded(most))
	if slices.ContainsFunc(samples, func(s sample) bool { return s.cut }) {
		cell += " †"
	}
	return cell
}

type table struct {
	title       string
	shows       func(workload) bool
	figure      figure
	lastColumns string
	compare     func(w workload, our, their float64) string
}

func ratio(_ workload, our, their float64) string { return fmt.Sprintf("%.2f×", our/their) }

// against spells a ratio beside its target, which is 0 if there is none.
func against(measured, bound string, target float64) string {
	if target == 0 {
		return measured + " | none"
	}
	return fmt.Sprintf("%s | %s%g×", measured, bound, target)
}

func isCatchUp(w workload) bool { return w.mode == catchUp }

var tables = []table{
	{
		"Milliseconds to catch up, connecting included", isCatchUp, func(s sample) float64 { return 1000 * s.seconds / s.share },
		"Starlight ÷ filterd | Target",
		func(w workload, our, their float64) string { return against(ratio(w, their, our), "", w.target) },
	},
	{
		"Seconds to write that backlog", isCatchUp, func(s sample) float64 { return s.writing }, "filterd ÷ Starlight | Target",
		func(w workload, our, their float64) string { return against(ratio(w, our, their), "at most ", 1.1) },
	},
	{
		"Thousands of messages judged a second", func(w workload) bool { return w.mode == drain || w.mode == live || w.mode == bystander }, kiloRate,
		"filterd ÷ Starlight | Target",
		func(w workload, our, their float64) string {
			return against(ratio(w, our, their), "", w.target)
		},
	},
	{
		"CPU seconds of the broker and the daemon", func(w workload) bool { return w.mode == drain || w.mode == live },
		func(s sample) float64 { return s.cpu }, "filterd ÷ Starlight | Target",
		func(w workload, our, their float64) string {
			return against(ratio(w, our, their), "at most ", w.cpuTarget)
		},
	},
	{
		"Megabytes sent to consumers", workload.isMixed,
		func(s sample) float64 { return s.sentBytes / 1e6 }, "filterd ÷ Starlight | Target",
		func(w workload, our, their float64) string {
			return against(fmt.Sprintf("%.3f×", our/their), "at most ", w.bytesTarget)
		},
	},
	{
		"Milliseconds from send to receipt, 99th percentile", func(w workload) bool { return w.mode == tail },
		func(s sample) float64 { return s.p99.Seconds() * 1000 }, "filterd − Starlight",
		func(_ workload, our, their float64) string { return fmt.Sprintf("%+.2f", our-their) },
	},
}

func printQueues(out io.Writer, results []result) {
	heading := "\nSeconds until a queue's last message arrives, and the percentage that had:\n\n| Workload | filterd | Starlight |\n| --- | --- | --- |\n"
	seconds, percent := figure(func(s sample) float64 { return s.seconds }), figure(func(s sample) float64 { return 100 * s.share })
	for _, r := range results {
		if r.mode == queue {
			fmt.Fprintf(out, "%s| %s |", heading, r.name)
			for _, name := range []string{ours, peer} {
				fmt.Fprintf(out, " %s, %.0f%% |", seconds.cell(r.samples[name]), percent.median(r.samples[name]))
			}
			fmt.Fprintln(out)
			heading = ""
		}
	}
}

func printSteering(out io.Writer, results []result) {
	heading := "\nQueues of plain consumers:\n\n| Workload | Milliseconds | CPU seconds | CPU seconds with no filter |\n| --- | --- | --- | --- |\n"
	millis, cpu := figure(func(s sample) float64 { return 1000 * s.seconds }), figure(func(s sample) float64 { return s.cpu })
	for _, r := range results {
		if r.mode == reply || r.mode == wide {
			fmt.Fprintf(out, "%s| %s | %s | %s | %s |\n", heading, r.name, millis.cell(r.samples[ours]), cpu.cell(r.samples[ours]), cpu.cell(r.samples[clientSide]))
			heading = ""
		}
	}
}

// printTables writes Markdown.
func printTables(out io.Writer, results []result, field []contestant) {
	fmt.Fprintln(out, "Medians, with the range of the rounds. † Stopped at the time limit; rates, CPU and bytes are scaled from the share done.")
	for _, t := range tables {
		t.print(out, results, field)
	}
	printPayloads(out, results)
	printQueues(out, results)
	printSteering(out, results)
	heading := "\nMegabytes of memory:\n\n| Workload | Daemon, peak resident | Hook |\n| --- | --- | --- |\n"
	for _, r := range results {
		if r.mode == memory {
			s := r.samples[ours][0]
			fmt.Fprintf(out, "%s| %s | %.0f | %.0f |\n", heading, r.name, s.daemonBytes/1e6, s.hookBytes/1e6)
			heading = ""
		}
	}
}

func (t table) print(out io.Writer, results []result, field []contestant) {
	columns := "| Workload | "
	for _, c := range field {
		columns += c.name + " | "
	}
	columns += t.lastColumns + " |"
	heading := fmt.Sprintf("\n%s:\n\n%s\n%s|\n", t.title, columns, strings.Repeat("| --- ", strings.Count(columns, "|")-1))
	for _, r := range results {
		if !t.shows(r.workload) || r.inPayload {
			continue
		}
		fmt.Fprintf(out, "%s| %s | ", heading, r.name)
		heading = ""
		for _, c := range field {
			fmt.Fprint(out, t.figure.cell(r.samples[c.name]), " | ")
		}
		if len(r.samples[ours]) > 0 && len(r.samples[peer]) > 0 {
			fmt.Fprint(out, t.compare(r.workload, t.figure.median(r.samples[ours]), t.figure.median(r.samples[peer])))
		}
		fmt.Fprintln(out, " |")
	}
}
