package watermark

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const (
	timeout = 10 * second
	tick    = second / 20
)

// topic drives an Idleness as a query does, on a clock of its own.
type topic struct {
	*testing.T
	Idleness
	now     int64
	reports []Report
}

func newTopic(t *testing.T, partitions int) *topic {
	reports := slices.Repeat([]Report{{Watermark: none, Drained: true}}, partitions)
	p := &topic{T: t, Idleness: Idleness{Timeout: timeout}, now: today, reports: reports}
	p.observe()
	return p
}

func (p *topic) observe() {
	floor := p.Observe(p.now, p.reports)
	for i := range p.reports {
		if p.Idle(i) {
			p.reports[i].Watermark = max(p.reports[i].Watermark, floor)
		}
	}
}

func (p *topic) wait(duration int64) {
	for range duration / tick {
		p.now += tick
		p.observe()
	}
}

// deliver fails the test if the row is behind its partition's watermark.
func (p *topic) deliver(partition int, time int64) {
	p.Helper()
	r := &p.reports[partition]
	if time < r.Watermark {
		p.Fatalf("a row at %d is late for partition %d, at %d", time, partition, r.Watermark)
	}
	r.Watermark = Stamp(r.Watermark, p.Delay, p.now, []int64{time}, []int32{0}, []int64{0})
	r.Delivered++
	p.observe()
}

func (p *topic) expect(want ...int64) {
	p.Helper()
	for i, r := range p.reports {
		if r.Watermark != want[i] {
			p.Fatalf("partition %d is at %d, want %d", i, r.Watermark, want[i])
		}
	}
}

func TestSilenceHoldsTheWatermark(t *testing.T) {
	p := newTopic(t, 2)
	p.deliver(0, 2*second)
	p.deliver(1, 1*second)
	p.wait(10 * timeout)
	p.expect(2*second, 2*second)
}

func TestRunningOnKeepsTheClocksPace(t *testing.T) {
	p := newTopic(t, 2)
	p.RunOn = true
	p.wait(2 * timeout)
	p.expect(none, none)
	p.deliver(0, 2*second)
	p.wait(timeout - tick)
	p.expect(2*second, none)
	p.wait(tick + 5*second)
	p.expect(17*second, 17*second)

	p.reports[1].Drained = false
	p.wait(3 * timeout)
	p.expect(17*second, 17*second)
}

func TestRunningOnStaysTheDelayBehindTheClock(t *testing.T) {
	p := newTopic(t, 1)
	p.RunOn, p.Delay = true, 5*second
	p.reports[0] = Report{Watermark: p.now, Delivered: 1, Drained: true}
	p.wait(2 * timeout)
	p.expect(p.now - p.Delay)
}

func TestEmptyPartitionBlocksForOneTimeout(t *testing.T) {
	p := newTopic(t, 2)
	p.deliver(0, 1*second)
	p.deliver(0, 25*second)
	if p.wait(timeout - tick); p.Idle(1) {
		t.Error("idle before the timeout")
	}
	p.expect(25*second, none)
	p.wait(tick)
	p.expect(25*second, 25*second)
}

func TestUnreadRecordsAreNeverIdleness(t *testing.T) {
	p := newTopic(t, 3)
	p.RunOn, p.reports[1].Drained = true, false
	p.deliver(0, 100*second)
	p.wait(10 * timeout)
	p.expect(100*second, none, none)
	p.deliver(1, 2*second)
}

func TestPartitionThatRunsAheadMakesNoOtherLate(t *testing.T) {
	p := newTopic(t, 2)
	p.deliver(0, 1*second)
	p.deliver(0, 1000*second)
	p.wait(timeout / 2)
	p.deliver(1, 2*second)
	p.expect(1000*second, 2*second)
}

func TestBurstAfterSilenceMakesNoRowLate(t *testing.T) {
	p := newTopic(t, 2)
	for burst := range int64(3) {
		p.wait(60 * second)
		for partition := range 2 {
			for time := int64(0); time < hour; time += 60 * second {
				p.deliver(partition, burst*hour+time)
			}
			p.wait(tick)
		}
	}
	p.expect(3*hour-60*second, 3*hour-60*second)
}

func TestNewPartitionGetsAWholeTimeout(t *testing.T) {
	p := newTopic(t, 1)
	p.deliver(0, 5*second)
	p.wait(2 * timeout)
	if p.reports = append(p.reports, Report{Watermark: none, Drained: true}); p.Idle(1) {
		t.Error("idle before it was observed")
	}
	p.wait(timeout)
	p.expect(5*second, none)
	p.wait(tick)
	p.expect(5*second, 5*second)
}

func TestIdlePartitionTrailsTheSlowestByOneTimeout(t *testing.T) {
	const slack = timeout / samplesPerTimeout / tick
	r, p := rand.New(rand.NewPCG(1, 2)), newTopic(t, 3)
	var slowest []int64
	for i := range 2000 {
		p.now += tick
		for partition := range 2 {
			p.deliver(partition, max(p.reports[partition].Watermark, 0)+r.Int64N(second))
		}
		slowest = append(slowest, min(p.reports[0].Watermark, p.reports[1].Watermark))
		then := i - timeout/tick
		if got := p.reports[2].Watermark; then >= slack && (got > slowest[then] || got < slowest[then-slack]) {
			t.Fatalf("the idle partition is at %d, want %d to %d", got, slowest[then-slack], slowest[then])
		}
	}
	if kept := len(p.partitions[0].past); kept > samplesPerTimeout+2 {
		t.Errorf("%d samples are kept", kept)
	}
}
