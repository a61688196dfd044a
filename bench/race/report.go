package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// printTable prints a caption, and rows under the first of them.
func printTable(caption string, rows [][]string) {
	fmt.Printf("\n%s\n\n", caption)
	for i, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Printf("%s|\n", strings.Repeat("|---", len(row)))
		}
	}
}

func (t track) millionsASecond(wall time.Duration) float64 {
	return float64(t.events) / 1e6 / wall.Seconds()
}

func (t track) secondsAMillion(cpu time.Duration) float64 {
	return cpu.Seconds() / (float64(t.events) / 1e6)
}

func figure(x float64) string { return fmt.Sprintf("%.2f", x) }

type kafkaResult struct {
	engine engine
	cost
}

func (t track) printKafka(results []kafkaResult, windows int) {
	rows := [][]string{{"Engine", "Million events a second", "CPU seconds a million events", "× the first's CPU", "The broker's CPU seconds a million"}}
	for _, r := range results {
		brokerCPU := "not known"
		if t.kafkaPID != 0 {
			brokerCPU = figure(t.secondsAMillion(r.brokerCPU))
		}
		rows = append(rows, []string{titles[r.engine], figure(t.millionsASecond(r.wall)), figure(t.secondsAMillion(r.engineCPU)),
			figure(r.engineCPU.Seconds() / results[0].engineCPU.Seconds()), brokerCPU})
	}
	printTable(fmt.Sprintf("Kafka to Kafka, exactly once: %d events on %d cores, best of %d. Each gave the right %d rows.\n"+
		"The peers are measured from when their jobs are running, without JVM start-up or planning, and Chronos from before its CREATE TABLE.",
		t.events, runtime.NumCPU(), t.rounds, windows), rows)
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
		rates, cpus = append(rates, t.millionsASecond(r.wall)), append(cpus, t.secondsAMillion(r.engineCPU))
	}
	chart := struct {
		Cores, Height int
		Rows          []row
	}{Cores: runtime.NumCPU(), Height: top + pitch*len(results) + 8}
	for i, r := range results {
		barOf := func(x int, values []float64) bar {
			return bar{x, int(longest * values[i] / slices.Max(values)), figure(values[i])}
		}
		chart.Rows = append(chart.Rows, row{titles[r.engine], r.engine == chronos, top + pitch*i, []bar{barOf(160, rates), barOf(430, cpus)}})
	}
	return render("chart.svg", chart)
}
