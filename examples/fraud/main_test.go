package main

import (
	"slices"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/stream"
	"github.com/chronos-sql/chronos/stream/streamtest"
)

func TestDetect(t *testing.T) {
	h, p := streamtest.New(t), stream.NewPipeline("fraud")
	in, out := streamtest.NewInput[payment](h), new(streamtest.Output[alert])
	detect(stream.From(p, "payments", in)).To("alerts", out)
	h.Start(p)

	payments := sample()
	in.Send(payments[:3]...)
	if got := out.Take(); len(got) > 0 {
		t.Fatalf("got %v while an earlier payment could still come", got)
	}
	h.Restart()
	in.Send(payments[3:]...)
	h.AdvanceWatermark(payments[0].At.Add(time.Hour))
	if got, want := out.Take(), []alert{{payments[0], payments[2]}, {payments[4], payments[3]}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
