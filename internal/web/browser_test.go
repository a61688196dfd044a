//go:build integration

package web

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is the console in headless Chromium. A complaint is anything that the page logs, or asks of another server.
type tab struct {
	*fixture
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// openConsole logs in as the fixture's user.
func (f *fixture) openConsole() *tab {
	f.Helper()
	program, err := exec.LookPath("chromium")
	must(f, err)
	b := &tab{fixture: f}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.StartTimeout(2*patience), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	b.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(b.watch))
	f.Cleanup(quit)
	must(f, chromedp.Do(b.ctx)) // The browser lives as long as the context that starts it.
	b.do(chromedp.Navigate(strings.Replace(f.url, "//", "//"+f.user+":"+testPassword+"@", 1)))
	b.sees(".user", f.user)
	return b
}

func (b *tab) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, e.Entry.Text)
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, "console."+string(e.Type))
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Exception.Description)
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.Contains(url, strings.TrimPrefix(b.url, "http://")+"/") && !strings.HasPrefix(url, "data:") {
			b.complaints = append(b.complaints, "request for "+url)
		}
	}
}

// expectComplaints waits for a complaint that holds each of some texts, checks that there is no other, and forgets them.
func (b *tab) expectComplaints(texts ...string) {
	b.Helper()
	var got []string
	b.eventually("the browser complains", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		got, b.complaints = append(got, b.complaints...), nil
		return len(got) >= len(texts)
	})
	if !slices.EqualFunc(got, texts, strings.Contains) {
		b.Errorf("the browser complained of %q, want %q", got, texts)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b, chromedp.Do(ctx, steps...))
}

func (b *tab) evaluate(script string) (text string) {
	b.Helper()
	b.do(func(ctx context.Context, t *chromedp.Target) (_ chromedp.Void, err error) {
		text, err = chromedp.Evaluate[string](script)(ctx, t)
		return chromedp.Void{}, err
	})
	return text
}

// until waits for a script to give a text that is good, and returns it.
func (b *tab) until(script string, good func(string) bool) string {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if text := b.evaluate(script); good(text) {
			return text
		} else if time.Now().After(deadline) {
			b.Fatalf("%s still gives %.500q. The page says:\n%s", script, text, b.evaluate("document.body.innerText"))
		}
	}
}

// sees waits until the elements that a selector finds have exactly these texts.
func (b *tab) sees(selector string, texts ...string) {
	b.Helper()
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector)
	b.until(script, func(got string) bool { return got == strings.Join(texts, "|") })
}

// click waits for an element and clicks it. It uses no coordinates, which a live page may shift.
func (b *tab) click(selector string) {
	b.Helper()
	b.until(fmt.Sprintf(`(e => e ? (e.click(), "done") : "")(document.querySelector(%q))`, selector), func(got string) bool { return got == "done" })
}

// write replaces the editor's text.
func (b *tab) write(sql string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS(".cm-content")), chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: sql})
	must(b, err)
	b.sees(".cm-content", sql)
}

func (b *tab) run(sql string) {
	b.Helper()
	b.write(sql)
	b.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)))
}
