package script

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// progressDelay is how long a run goes without output before it shows its progress.
	progressDelay  = 500 * time.Millisecond
	progressPeriod = 100 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// Console shares the standard streams between rows, messages and a line of progress.
// It is safe for concurrent use. Writing to it writes a message.
type Console struct {
	stdout, stderr io.Writer
	// rowsShareScreen is true unless the rows go to a file: a pipe often leads back to the terminal.
	rowsShareScreen bool

	mu          sync.Mutex
	showing     bool
	writingRows bool
	lastRows    time.Time
}

// NewConsole returns a console on the given streams.
func NewConsole(stdout, stderr io.Writer) *Console {
	c := &Console{stdout: stdout, stderr: stderr, rowsShareScreen: true}
	if f, ok := stdout.(*os.File); ok {
		info, err := f.Stat()
		c.rowsShareScreen = err != nil || !info.Mode().IsRegular()
	}
	return c
}

func (c *Console) Write(message []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	return c.stderr.Write(message)
}

// Notify prints a notice.
func (c *Console) Notify(query string, notice *sqlerr.Error) {
	fmt.Fprintln(c, DescribeNotice(query, notice))
}

// writeRows holds no lock while it writes, so that a slow reader of rows delays no query's notice.
func (c *Console) writeRows(rows []byte) error {
	if c.rowsShareScreen {
		c.setWritingRows(true)
		defer c.setWritingRows(false)
	}
	if _, err := c.stdout.Write(rows); err != nil {
		return fmt.Errorf("%w: %w", sqlerr.New(sqlerr.IOError, "cannot print rows"), err)
	}
	return nil
}

func (c *Console) setWritingRows(writing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.writingRows, c.lastRows = writing, time.Now()
}

func (c *Console) erase() {
	if c.showing {
		fmt.Fprint(c.stderr, eraseLine)
		c.showing = false
	}
}

// showProgress keeps a line of progress on a terminal until stop is called.
func (c *Console) showProgress(progress func() engine.Progress) (stop func()) {
	if f, ok := c.stderr.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return func() {}
	}
	start, done := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := progressDelay; ; wait = progressPeriod {
			select {
			case <-time.After(wait):
				c.draw(progressLine(progress(), time.Since(start)))
			case <-done:
				c.mu.Lock()
				defer c.mu.Unlock()
				c.erase()
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

func (c *Console) draw(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.writingRows && time.Since(c.lastRows) >= progressDelay {
		fmt.Fprint(c.stderr, eraseLine+line)
		c.showing = true
	}
}

func progressLine(p engine.Progress, elapsed time.Duration) string {
	rows := float64(p.Rows)
	line := fmt.Sprintf("%s rows  %s rows/s  %s", abbreviate(rows), abbreviate(rows/elapsed.Seconds()), elapsed.Truncate(time.Second))
	if p.Total > 0 {
		line += fmt.Sprintf("  %d%%", 100*min(p.Done, p.Total)/p.Total)
	}
	return line
}

func abbreviate(n float64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.2fG", n/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.0fk", n/1e3)
	}
	return fmt.Sprintf("%.0f", n)
}
