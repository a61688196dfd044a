package main

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestServeAnswersHTTPAndLogsAsTold(t *testing.T) {
	s := newShell(t, nil)
	s.env = []string{"CHRONOS_PASSWORD=sesame"}
	p := s.start("", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-level", "debug", "--log-format", "json")
	at := p.await(`HTTP is on http://(\S+)\. `)[1]
	response, err := http.Post("http://chronos:sesame@"+at+"/v1/sql", "text/plain", strings.NewReader("CREATE USER ann PASSWORD 'sesame'"))
	s.check(err)
	response.Body.Close()
	s.equal(response.Status, "200 OK")

	_, stderr := s.start("", "serve", "--data-dir", "second", "--listen", "127.0.0.1:0", "--http", at).exits(1)
	s.contains(stderr, "address already in use", "--http")

	_, stderr = p.signal(syscall.SIGTERM).exits(0)
	s.contains(stderr, `"path":"/v1/sql"`)
	for line := range strings.Lines(stderr) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "sesame") {
			t.Errorf("this line is not JSON, or has a password: %s", line)
		}
	}
}

func TestHTTPGoesWithoutItsUsualAddress(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for given, warns := range map[httpAddress]bool{"": true, httpOff: false} {
		var log bytes.Buffer
		listener, err := given.listen(taken.Addr().String(), newLog(&log, slog.LevelWarn))
		if listener != nil || err != nil || strings.Contains(log.String(), "--http") != warns {
			t.Errorf("%q gave %v and %v, and logged %q", given, listener, err, &log)
		}
	}
}
