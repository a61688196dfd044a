package main

import (
	"io"
	"strings"
	"testing"
)

func TestJudgeTellsALeakFromWarmingUp(t *testing.T) {
	for i, g := range gauges {
		warming, leaking := make([]sample, sampleCount), make([]sample, sampleCount)
		for at := range sampleCount {
			warming[at].levels[i] = g.slack * float64(min(at, sampleCount/3)+at%2*5)
			leaking[at].levels[i] = g.slack * float64(at) / 5
		}
		if err := judge(warming, io.Discard); err != nil {
			t.Error(err)
		}
		if err := judge(leaking, io.Discard); err == nil || !strings.Contains(err.Error(), g.name) {
			t.Errorf("a leak of %s gave %v", g.name, err)
		}
	}
}
