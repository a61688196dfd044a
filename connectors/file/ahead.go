package file

import (
	"runtime/debug"
	"sync"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// aheadBytes is how much of a file must be unread for other goroutines to be worth starting.
	aheadBytes = 1 << 20
	// maxHelpers is about as many as the one goroutine that cuts at a time can keep busy.
	maxHelpers = 4
	// piecesEach is how many pieces there are for each goroutine, so that they seldom wait for each other.
	piecesEach = 4
)

// ahead reads one file on several goroutines, and delivers the pieces that one alone
// would, in the same order. The input is theirs until a piece is dry or has failed.
type ahead struct {
	in *input
	// free holds the pieces that can be used again, and ordered those that have been cut.
	free, ordered chan *piece
	// lent is the piece that the reader's caller has.
	lent *piece

	// cutting guards the input, and exhausted.
	cutting   sync.Mutex
	exhausted bool

	stopping chan struct{}
	helpers  sync.WaitGroup
}

// startAhead borrows the pieces.
func startAhead(in *input, pieces []*piece, helpers int) *ahead {
	a := &ahead{in: in, free: make(chan *piece, len(pieces)), ordered: make(chan *piece, len(pieces)), stopping: make(chan struct{})}
	for _, p := range pieces {
		a.free <- p
	}
	for range helpers {
		a.helpers.Go(a.help)
	}
	return a
}

func (a *ahead) help() {
	var d decoder
	for {
		select {
		case p := <-a.free:
			if a.cutting.Lock(); !a.make(p, &d) {
				return
			}
		case <-a.stopping:
			return
		}
	}
}

// make cuts and decodes a piece, unless the input is exhausted. It unlocks cutting in between.
func (a *ahead) make(p *piece, d *decoder) bool {
	if a.exhausted {
		a.cutting.Unlock()
		return false
	}
	p.guard(func() { a.in.cut(p) })
	a.exhausted = p.dry || p.err != nil
	a.ordered <- p
	a.cutting.Unlock()
	p.guard(func() { d.decode(p) })
	p.decoded <- struct{}{}
	return true
}

// guard makes a panic the piece's error, as no query watches over a helper.
func (p *piece) guard(step func()) {
	defer func() {
		if cause := recover(); cause != nil {
			p.err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause).WithDetail("%s", debug.Stack())
		}
	}()
	step()
}

// next returns the next piece. Rather than wait for it, it makes a later one.
func (a *ahead) next(d *decoder) *piece {
	if a.lent != nil {
		a.free <- a.lent
	}
	for len(a.ordered) == 0 && a.tryMake(d) {
	}
	a.lent = <-a.ordered
	for len(a.lent.decoded) == 0 && a.tryMake(d) {
	}
	<-a.lent.decoded
	return a.lent
}

func (a *ahead) tryMake(d *decoder) bool {
	if !a.cutting.TryLock() {
		return false
	}
	select {
	case p := <-a.free:
		return a.make(p, d)
	default:
		a.cutting.Unlock()
		return false
	}
}

// stop waits for the helpers, and drops whatever they have read that has not been delivered.
func (a *ahead) stop() {
	close(a.stopping)
	a.helpers.Wait()
	for len(a.ordered) > 0 {
		<-(<-a.ordered).decoded
	}
}
