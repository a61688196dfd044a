package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

func paragraph(sentences ...string) string { return strings.Join(sentences, "\n") + "\n\n" }

// table returns Markdown for rows, of which the first is the header.
func table(rows [][]string) string {
	var text strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	return text.String() + "\n"
}

func millionsASecond(events int, wall time.Duration) float64 {
	return float64(events) / 1e6 / wall.Seconds()
}

func (t track) secondsAMillion(cpu time.Duration) float64 {
	return cpu.Seconds() / (float64(t.events) / 1e6)
}

func figure(x float64) string { return fmt.Sprintf("%.2f", x) }

// report returns the method, and a table for each suite.
func (r fileRace) report(results []fileResult) string {
	if len(results) == 0 {
		return ""
	}
	check := fmt.Sprintf("For each workload that is timed, the engines gave the same rows on %d events.", r.checked)
	if len(r.engines) == 1 {
		check = "With no peer, the answers were not checked."
	}
	text := paragraph(fmt.Sprintf("JSON Lines files: %d events on %d cores, best of %d. A rate is Chronos's, and counts the events that its query reads.", r.events, partitions, r.rounds),
		"Flink is timed from when its job is running, and the others as whole processes. Only Chronos takes checkpoints, and DuckDB gives only the batch answer.", check)
	for first, i := 0, 1; i <= len(results); i++ {
		if i == len(results) || results[i].suite != results[first].suite {
			text, first = text+suiteTable(results[first:i], r.engines[1:]), i
		}
	}
	return text
}

// suiteTable has a row for each workload. Those that failed are shown, but are not in the summary.
func suiteTable(results []fileResult, peers []engine) string {
	header := []string{results[0].suite.title, "Million events a second", "Peak MiB"}
	for _, e := range peers {
		header = append(header, "× "+titles[e])
	}
	rows, ratios := [][]string{header}, map[engine][]float64{}
	for _, result := range results {
		ours, finished := result.fastest[chronos]
		if !finished {
			rows = append(rows, append([]string{result.title, "**failed**"}, make([]string, len(header)-2)...))
			continue
		}
		row := []string{result.title, figure(millionsASecond(result.records, ours.Wall)), fmt.Sprintf("%.0f", ours.PeakMiB)}
		for _, e := range peers {
			ratio := result.fastest[e].Wall.Seconds() / ours.Wall.Seconds()
			row, ratios[e] = append(row, figure(ratio)), append(ratios[e], ratio)
		}
		rows = append(rows, row)
	}
	if len(ratios) == 0 {
		return table(rows)
	}
	mean, worst := []string{fmt.Sprintf("**Geometric mean of %d**", len(ratios[peers[0]])), "", ""}, []string{"**Worst**", "", ""}
	for _, e := range peers {
		mean, worst = append(mean, "**"+figure(geometricMean(ratios[e]))+"**"), append(worst, "**"+figure(slices.Min(ratios[e]))+"**")
	}
	return table(append(rows, mean, worst))
}

func geometricMean(values []float64) float64 {
	var logs float64
	for _, value := range values {
		logs += math.Log(value)
	}
	return math.Exp(logs / float64(len(values)))
}

type kafkaResult struct {
	engine engine
	cost
}

func (t kafkaTrack) reportKafka(results []kafkaResult, windows int) string {
	rows := [][]string{{"Engine", "Million events a second", "CPU seconds a million events", "× Chronos's CPU", "The broker's CPU seconds a million"}}
	for _, r := range results {
		brokerCPU := "not known"
		if t.brokerPID != 0 {
			brokerCPU = figure(t.secondsAMillion(r.brokerCPU))
		}
		rows = append(rows, []string{titles[r.engine], figure(millionsASecond(t.events, r.wall)), figure(t.secondsAMillion(r.engineCPU)),
			figure(r.engineCPU.Seconds() / results[0].engineCPU.Seconds()), brokerCPU})
	}
	return paragraph(fmt.Sprintf("Kafka to Kafka, exactly once: %d events on %d cores, best of %d. Each engine gave the right %d rows.", t.events, partitions, t.rounds, windows),
		"The peers are measured from when their jobs are running, without JVM start-up or planning, and Chronos from before its `CREATE TABLE`.") + table(rows)
}

// drawKafka returns an SVG image with two bar charts, of rate and of CPU.
func (t track) drawKafka(results []kafkaResult) string {
	const longest, pitch, top = 200, 28, 60
	type bar struct {
		X, Width int
		Figure   string
	}
	type row struct {
		Title string
		Ours  bool
		Y     int
		Bars  []bar
	}
	var rates, cpus []float64
	for _, r := range results {
		rates, cpus = append(rates, millionsASecond(t.events, r.wall)), append(cpus, t.secondsAMillion(r.engineCPU))
	}
	chart := struct {
		Cores, Height int
		Rows          []row
	}{Cores: partitions, Height: top + pitch*len(results) + 8}
	for i, r := range results {
		barOf := func(x int, values []float64) bar {
			return bar{x, int(longest * values[i] / slices.Max(values)), figure(values[i])}
		}
		chart.Rows = append(chart.Rows, row{titles[r.engine], r.engine == chronos, top + pitch*i, []bar{barOf(160, rates), barOf(430, cpus)}})
	}
	return render("chart.svg", chart)
}
