//go:build integration

package integration

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// freePorts returns the first of two consecutive free ports. They are below the range
// that the system gives to clients, one of which could take a port while its broker is down.
func freePorts() string {
	free := func(port int) bool {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && listener.Close() == nil
	}
	for {
		if port := 20000 + rand.IntN(10000); free(port) && free(port+1) {
			return fmt.Sprint(port)
		}
	}
}

func TestBrokerRestartIsRetriedAndLosesNothing(t *testing.T) {
	s := prepare(t)
	folder, port := t.TempDir(), freePorts()
	broker := func(command string) string {
		script := exec.Command(filepath.Join("..", "..", "tools", "kafka"), command, folder, port)
		script.Stderr = t.Output()
		address, err := script.Output()
		s.must(err)
		return strings.TrimSpace(string(address))
	}
	t.Cleanup(func() { broker("stop") })
	s.broker = broker("start")
	s.begin()
	s.declareEvents(2, neverIdle)
	s.run(copyToKafka + `; CREATE STREAM notes (id BIGINT);
		CREATE STREAM outbound WITH (KAFKA_TOPIC='#_notes', VALUE_FORMAT='JSON') AS SELECT id FROM notes; FLUSH`)
	s.produceIDs(0, 0, 20_000)

	broker("stop")
	s.run("INSERT INTO notes VALUES (0), (1)")
	s.awaitTrouble("#_copy", "running", "Kafka topic")
	s.expect(idlePartitions + " AND source = 'events'")
	// A server also starts, and takes rows, with no broker.
	s.killAndRestart()
	s.run("INSERT INTO notes VALUES (2)")
	s.awaitTrouble("outbound", "running", "no answer from "+s.broker)

	broker("start")
	s.produceIDs(1, 20_000, 30_000)
	s.expectCopied(numbers(0, 30_000)...)
	s.awaitHealth()

	// This time the server's connections and its producers outlive the broker.
	s.produceIDs(0, 30_000, 50_000)
	broker("restart")
	s.run("INSERT INTO notes VALUES (3)")
	s.produceIDs(1, 50_000, 50_010)
	s.expectCopied(numbers(0, 50_010)...)
	s.same("the inserted rows in Kafka", s.committedField("#_notes", "id"), numbers(0, 4)...)
	s.awaitHealth()
}

func TestPostgresOutageIsRetriedAndLosesNothing(t *testing.T) {
	s := newScene(t)
	database := s.database()
	place, err := url.Parse(postgresURL)
	s.must(err)
	link := s.newProxy(place.Host)
	place.Host = link.Addr().String()
	s.declareEvents(1, neverIdle)
	s.run("CREATE STREAM #_copy WITH (CONNECTOR='postgres', URL=" + rig.Quote(place.String()) + ") AS SELECT id FROM events;" + keepIDs)
	s.produceIDs(0, 0, 100)
	s.run("FLUSH")

	link.cut()
	s.produceIDs(0, 100, 200)
	s.awaitTrouble("#_copy", "running", "PostgreSQL")
	s.await("SELECT id FROM kept", numbers(0, 200)...)
	s.same("the table during the outage", s.rowsOf(database, "SELECT id FROM #_copy"), numbers(0, 100)...)
	if password, given := place.User.Password(); given {
		if shown := strings.Join(s.run("SELECT * FROM chronos.queries"), "\n"); strings.Contains(shown, password) {
			t.Fatalf("chronos.queries shows the password: %s", shown)
		}
	}
	link.mend()
	s.awaitHealth()

	// The sink cannot tell a COMMIT that was lost from one whose answer was.
	for i, delivered := range []bool{false, true} {
		s.run("FLUSH")
		link.trap.Store(&trap{text: "COMMIT\x00", delivered: delivered})
		s.produceIDs(0, 200+100*i, 300+100*i)
		if s.run("FLUSH"); link.trap.Load() != nil {
			t.Fatal("the proxy saw no COMMIT, as happens if the URL allows TLS")
		}
		s.same("the table", s.rowsOf(database, "SELECT id FROM #_copy"), numbers(0, 300+100*i)...)
	}
}
