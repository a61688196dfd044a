//go:build integration

package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql"
)

const (
	resultCells = `[aria-label="Result"] td`
	// markup would add an element, and make a request that the tab complains of.
	markup = `<img id="injected" src="/injected">`
)

func TestConsoleInChromium(t *testing.T) {
	f := newFixture(t)
	b := f.openConsole()
	for _, step := range []func(*tab){runsItsFirstExample, chartsAWindowedQuery, foldsChangesExactly, helpsToWrite, showsMarkupAsText} {
		step(b)
	}
	b.expectComplaints()

	f.close()
	b.sees(".banner strong", "No contact with the server.")
}

func runsItsFirstExample(b *tab) {
	b.click("#run")
	b.sees(".legend .name", "cart", "home", "search")
	b.click("#stop")
	b.sees(".progress", "stopped")
}

func chartsAWindowedQuery(b *tab) {
	b.sql(`CREATE STREAM visits (page VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (IDLE_TIMEOUT='1 hour');
		INSERT INTO visits VALUES ('a', '2026-01-01 09:00:00'), ('b', '2026-01-01 09:00:01'), ('a', '2026-01-01 09:01:00')`)
	b.run("SELECT page, window_start, count(*) FROM visits WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY page EMIT CHANGES")
	b.sees(".legend li", "a1", "b1")
	const picture = `document.querySelector(".plot canvas").toDataURL()`
	b.until(`String((c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean))(document.querySelector(".plot canvas")))`,
		func(drawn string) bool { return drawn == "true" })
	before := b.evaluate(picture)

	b.sql("INSERT INTO visits VALUES ('a', '2026-01-01 09:01:30'), ('a', '2026-01-01 09:01:40')")
	b.sees(".legend li", "a3", "b1")
	b.until(picture, func(now string) bool { return now != before })
	b.sees(resultCells, "a", "2026-01-01 09:01:00", "3", "a", "2026-01-01 09:00:00", "1", "b", "2026-01-01 09:00:00", "1")

	b.sql("INSERT INTO visits VALUES ('late', '2026-01-01 08:00:00')")
	b.until(`document.querySelector(".notices")?.textContent ?? ""`, func(text string) bool { return strings.Contains(text, "is late") })
}

func foldsChangesExactly(b *tab) {
	b.sql(`CREATE STREAM payments (payer BIGINT, amount DECIMAL(30,2));
		INSERT INTO payments VALUES (9007199254740992, 1), (9007199254740993, 12345678901234567890.10)`)
	b.run("SELECT payer, sum(amount) FROM payments GROUP BY payer HAVING count(*) = 1 EMIT CHANGES")
	b.sees(resultCells, "9007199254740993", "12345678901234567890.10", "9007199254740992", "1.00")
	b.sql("INSERT INTO payments VALUES (9007199254740992, 1)")
	b.sees(resultCells, "9007199254740993", "12345678901234567890.10")
}

func helpsToWrite(b *tab) {
	b.run("SELECT '😀', amuont FROM payments")
	b.sees(".cm-lintRange-error", "amuont")
	b.expectComplaints("status of 400")

	b.sees(".workbench summary", "clicks", "payments", "visits")
	b.write("SELECT * FROM payments WHERE amou")
	b.sees(".cm-completionLabel", "amount")
}

func showsMarkupAsText(b *tab) {
	source, query := markup+"?#/", markup+"%'"
	b.sql(fmt.Sprintf(`CREATE STREAM %[1]s (%[3]s VARCHAR); CREATE STREAM %[2]s AS SELECT %[3]s::INT AS n FROM %[1]s;
		INSERT INTO %[1]s VALUES ('%[4]s'); FLUSH`, sql.QuoteIdentifier(source), sql.QuoteIdentifier(query), sql.QuoteIdentifier(markup), markup))

	b.click(`a[href="#graph"]`)
	b.sees(".node strong", query, source, "clicks", "payments", "visits", query)
	b.sees("#injected")
	b.click(".node.relation:nth-of-type(2)")
	b.sees(resultCells, markup)
	b.sees(`[aria-label="Result"] th`, markup+" VARCHAR")
	b.sees("#injected")

	b.click(`a[href="#graph"]`)
	b.click(".node.query")
	b.sees("h1", query)
	b.sees("tr.blocking td:first-child", source)
	escaped := strings.ReplaceAll(markup, `"`, `\"`)
	b.sees(`[aria-label="Recent rejects"] td:last-child`, `{"`+escaped+`":"`+escaped+`"}`)
	b.until(`document.querySelector('[aria-label="Plan"]').textContent`, func(plan string) bool { return strings.Contains(plan, "Write stream "+query) })
	b.sees("#injected")

	for _, state := range []string{"paused", "running"} {
		b.click("#control")
		b.sees(".title .state", state)
	}
}
