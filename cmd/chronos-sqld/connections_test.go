package main

import (
	"strings"
	"testing"
)

func TestConnectionRefusalsKeepTheSecret(t *testing.T) {
	s := newShell(t, map[string]string{
		"files/secrets/key": "hunter2",
		"client.properties": "bootstrap.servers=kafka.invalid:9092\nsasl.password=hunter2\nlinger.ms=5\n",
	})
	for _, c := range []struct{ script, flags, want string }{
		{"SELECT 1", "--file-root files --secrets-dir files/secrets", "inside --file-root"},
		{"SELECT 1", "--kafka-config client.properties", "not supported: linger.ms"},
		{"CREATE CONNECTION c TO KAFKA (TOKEN='hunter2)", "", "unterminated quoted string"},
		{"CREATE CONNECTION c TO KAFKA (\nTOKEN='hunter2')", "", "cannot be written in a statement"},
		{"CREATE CONNECTION c TO KAFKA (BROKERS='kafka.invalid', SSL_KEY=FILE('files/secrets/key'))", "", "holds no key"},
		{"CREATE CONNECTION c TO KAFKA (BROKERS='kafka.invalid', SSL_KEY=FILE('data/FORMAT'))", "--data-dir data", "not allowed"},
	} {
		_, stderr := s.start(c.script, strings.Fields("run - "+c.flags)...).exits(1)
		if s.contains(stderr, c.want); strings.Contains(stderr, "hunter2") {
			t.Errorf("the secret is in %q", stderr)
		}
	}
}
