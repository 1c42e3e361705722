package main

import (
	"fmt"
	"math"
	"os"
	"strings"
)

// The plot's edges within the picture.
const left, right, top, bottom = 90.0, 560.0, 50.0, 340.0

var colours = []string{"#0072b2", "#d55e00", "#009e73", "#777777"}

// drawChart plots the fan-out workloads on logarithmic axes, if more than one was run.
func drawChart(path string, results []result, field []contestant) error {
	var points []result
	low, high := math.Inf(1), math.Inf(-1)
	for _, r := range results {
		if strings.HasPrefix(r.name, "fan-out") {
			points = append(points, r)
			for _, c := range field {
				power := math.Log10(figure(kiloRate).median(r.samples[c.name]))
				low, high = min(low, math.Floor(power)), max(high, math.Floor(power)+1)
			}
		}
	}
	if len(points) < 2 {
		return nil
	}
	x := func(r result) float64 {
		return left + (right-left)*math.Log(float64(r.subscriptions))/math.Log(float64(points[len(points)-1].subscriptions))
	}
	y := func(rate float64) float64 { return bottom - (bottom-top)*(math.Log10(rate)-low)/(high-low) }

	var svg strings.Builder
	text := func(x, y float64, anchor, colour, content string) {
		fmt.Fprintf(&svg, "<text x='%.0f' y='%.0f' text-anchor='%s' fill='%s'>%s</text>\n", x, y, anchor, colour, content)
	}
	svg.WriteString("<svg xmlns='http://www.w3.org/2000/svg' width='680' height='400' font-family='sans-serif' font-size='14'>\n")
	svg.WriteString("<rect width='680' height='400' fill='white'/>\n")
	text(left, 25, "start", "black", "Thousands of messages judged a second")
	text((left+right)/2, bottom+45, "middle", "black", "Subscriptions on the topic")
	for power := low; power <= high; power++ {
		rate := math.Pow(10, power)
		fmt.Fprintf(&svg, "<path d='M%.0f %.0fH%.0f' stroke='#dddddd'/>\n", left, y(rate), right)
		text(left-12, y(rate)+5, "end", "black", fmt.Sprintf("%.0f", rate))
	}
	for _, r := range points {
		text(x(r), bottom+22, "middle", "black", fmt.Sprint(r.subscriptions))
	}
	for i, c := range field {
		var line string
		var lastY float64
		for _, r := range points {
			lastY = y(figure(kiloRate).median(r.samples[c.name]))
			line += fmt.Sprintf("%.0f,%.0f ", x(r), lastY)
			fmt.Fprintf(&svg, "<circle cx='%.0f' cy='%.0f' r='4' fill='%s'/>\n", x(r), lastY, colours[i])
		}
		fmt.Fprintf(&svg, "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>\n", line, colours[i])
		text(right+12, lastY+5, "start", colours[i], c.name)
	}
	svg.WriteString("</svg>\n")
	progress("drawing %s\n", path)
	return os.WriteFile(path, []byte(svg.String()), 0o600)
}
