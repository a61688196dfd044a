// Package docs_test checks the manual: that its examples print what it shows, and that its links lead somewhere.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/internal/script"
)

var (
	fence       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// TestExamples runs a page's sql blocks as one golden test, whose transcript is those and the output blocks.
func TestExamples(t *testing.T) {
	for _, page := range pages(t) {
		var statements, transcript strings.Builder
		for _, block := range fence.FindAllStringSubmatch(read(t, page), -1) {
			switch language, text := block[1], block[2]; language {
			case "sql":
				statements.WriteString(text)
				transcript.WriteString(text)
			case "output":
				transcript.WriteString(text)
			}
		}
		if transcript.Len() == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			base := filepath.Join(t.TempDir(), "page")
			write(t, base+".sql", statements.String())
			write(t, base+".out", transcript.String())
			if _, err := script.Test(t.Context(), base+".sql", script.TestOptions{Timeout: script.DefaultTimeout}); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestLinks(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			path, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func pages(t *testing.T) []string {
	t.Helper()
	manual, err := filepath.Glob("*.md")
	if err != nil {
		t.Fatal(err)
	}
	return append(manual, "../README.md", "../CHANGELOG.md")
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return fence.ReplaceAllString(read(t, page), "")
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
