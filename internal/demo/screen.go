package demo

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// screen shows a list of panels that change, below an introduction that stays.
type screen interface {
	show(panels []string) error
}

func newScreen(out io.Writer, introduction string) (screen, error) {
	_, err := io.WriteString(out, introduction)
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return &terminal{out: f, reserved: strings.Count(introduction, "\n")}, err
	}
	return &journal{out: out}, err
}

// journal prints each panel again whenever it changes.
type journal struct {
	out   io.Writer
	shown []string
}

func (j *journal) show(panels []string) error {
	var text strings.Builder
	for i, panel := range panels {
		if i >= len(j.shown) || panel != j.shown[i] {
			text.WriteString("\n" + panel)
		}
	}
	j.shown = panels
	_, err := io.WriteString(j.out, text.String())
	return err
}

// terminal redraws the panels that fit in place. It never touches the introduction, so that it can be selected and copied.
type terminal struct {
	out *os.File
	// reserved is the height of the introduction, and drawn that of the panels.
	reserved, drawn int
}

const (
	cursorUp       = "\x1b[%dA"
	eraseLine      = "\r\x1b[2K"
	eraseBelow     = "\x1b[J"
	clipLongLines  = "\x1b[?7l"
	wrapLongLines  = "\x1b[?7h"
	boldTitleStart = "\x1b[1m"
	boldTitleEnd   = "\x1b[0m"
)

func (t *terminal) show(panels []string) error {
	_, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil {
		return err
	}
	var frame string
	for i, panel := range panels {
		title, table, _ := strings.Cut(panel, "\n")
		longer := frame + "\n" + boldTitleStart + title + boldTitleEnd + "\n" + table
		// A terminal that was never told its size has a height of 0.
		if i > 0 && height > 0 && t.reserved+strings.Count(longer, "\n") >= height {
			break
		}
		frame = longer
	}
	text := []byte(clipLongLines)
	if t.drawn > 0 {
		text = fmt.Appendf(text, cursorUp, t.drawn)
	}
	for line := range strings.Lines(frame) {
		text = append(text, eraseLine+line...)
	}
	t.drawn = strings.Count(frame, "\n")
	_, err = t.out.Write(append(text, eraseBelow+wrapLongLines...))
	return err
}
