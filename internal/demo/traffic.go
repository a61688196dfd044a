package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	meanGap      = 80 * time.Millisecond
	openSessions = 200
	// meanAnswers is how many answers a session has before its user leaves.
	meanAnswers = 12

	// One model has a burst of errors in every period, the first live one soon after the start.
	burstPeriod = 4 * time.Minute
	burstLength = 40 * time.Second
	firstBurst  = 8 * time.Second
)

type model struct {
	name string
	// msPerToken is the time to write one token.
	msPerToken float64
	// The prices are in dollars for a million tokens.
	inputPrice, outputPrice float64
	bursts                  bool
}

var (
	large  = model{name: "atlas-large", msPerToken: 7, inputPrice: 5, outputPrice: 25}
	medium = model{name: "breeze-medium", msPerToken: 3, inputPrice: 1, outputPrice: 5, bursts: true}
	small  = model{name: "comet-small", msPerToken: 1, inputPrice: 0.1, outputPrice: 0.4}
	// mix lists each model as often as users choose it.
	mix = []*model{&large, &medium, &medium, &small, &small, &small}
)

type session struct {
	id    int
	model *model
}

// traffic makes up users' sessions, as lines of CSV for the example's two streams.
type traffic struct {
	random *rand.Rand
	// start is when live traffic starts, and next is the time of the next call.
	start, next time.Time
	sessions    [openSessions]session
	lastID      int
	requests    int

	calls, feedback []byte
}

func newTraffic(start time.Time, history time.Duration) *traffic {
	t := &traffic{random: rand.New(rand.NewPCG(1, 2)), start: start, next: start.Add(-history)}
	for i := range t.sessions {
		t.sessions[i] = t.newSession()
	}
	return t
}

func (t *traffic) newSession() session {
	t.lastID++
	return session{id: t.lastID, model: mix[t.random.IntN(len(mix))]}
}

// advance replaces calls and feedback with what happens from the last advance until the given time.
func (t *traffic) advance(until time.Time) {
	t.calls, t.feedback = t.calls[:0], t.feedback[:0]
	for ; t.next.Before(until); t.next = t.next.Add(time.Duration(t.random.ExpFloat64() * float64(meanGap))) {
		s := &t.sessions[t.random.IntN(openSessions)]
		t.call(*s, t.next.UTC().Format("2006-01-02T15:04:05.000Z"))
		if t.random.IntN(meanAnswers) == 0 {
			*s = t.newSession()
		}
	}
}

func (t *traffic) call(s session, at string) {
	input, output := math.Ceil(t.around(900)), math.Ceil(t.around(220))
	latency := t.around(150) + output*s.model.msPerToken
	status, errorRate := "ok", 0.005
	if s.model.bursts && t.inBurst() {
		errorRate, latency = 0.55, 3*latency
	}
	if t.random.Float64() < errorRate {
		status, output = []string{"overloaded", "rate_limited", "timeout"}[t.random.IntN(3)], 0
	}
	cost := (input*s.model.inputPrice + output*s.model.outputPrice) / 1e6
	t.requests++
	ids := fmt.Sprintf("s-%05d,r-%d", s.id, t.requests)
	t.calls = fmt.Appendf(t.calls, "%s,%s,%s,%.0f,%.0f,%.0f,%.6f,%s\n", ids, s.model.name, status, latency, input, output, cost, at)

	outcome, stars := "completed", 4+t.random.IntN(2)
	if status != "ok" || t.random.IntN(8) == 0 {
		outcome, stars = []string{"regenerated", "regenerated", "abandoned"}[t.random.IntN(3)], 1+t.random.IntN(3)
	}
	rating := ""
	if t.random.IntN(2) == 0 {
		rating = strconv.Itoa(stars)
	}
	t.feedback = fmt.Appendf(t.feedback, "%s,%s,%s,%s\n", ids, outcome, rating, at)
}

// around draws from a distribution with the given median and a long tail.
func (t *traffic) around(median float64) float64 {
	return median * math.Exp(0.6*t.random.NormFloat64())
}

func (t *traffic) inBurst() bool {
	phase := (t.next.Sub(t.start) - firstBurst) % burstPeriod
	return (phase+burstPeriod)%burstPeriod < burstLength
}
