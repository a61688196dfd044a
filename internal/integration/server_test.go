//go:build integration

package integration

import "testing"

func TestSigtermCommitsAndClosesNoWindow(t *testing.T) {
	const records = 5000
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	s.run(copyToKafka + ";" + countWindows + "; FLUSH")
	s.produceIDs(0, 0, records)
	s.await("SELECT min(rows_in) FROM chronos.queries", "5000")
	s.must(s.server.Stop(s.ctx))
	s.same("the sink's topic once the server has gone", s.committedField("#_copy", "id"), numbers(0, records)...)

	// With no broker to read from again, these counts can only have been committed.
	broker := s.broker
	link := s.newProxy(broker)
	link.cut()
	s.broker = link.Addr().String()
	s.start()
	s.expect("SELECT rows_in FROM chronos.queries", "5000", "5000")
	s.expect(windowCounts)
	s.must(s.server.Stop(s.ctx))

	s.broker = broker
	s.start()
	s.produce(0, "a@10")
	s.run("FLUSH")
	s.expect("SELECT sum(n) FROM counts", "5000")
}

func TestSecondServerOnALockedDirectoryIsRefused(t *testing.T) {
	s := newScene(t)
	s.run("CREATE STREAM notes (id BIGINT); INSERT INTO notes VALUES (1)")
	s.refusesToStart(s.dataDir, "locked", "--data-dir")

	s.run("INSERT INTO notes VALUES (2)")
	s.killAndRestart()
	s.expect("SELECT id FROM notes", "1", "2")
}
