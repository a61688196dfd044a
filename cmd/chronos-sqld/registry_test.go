package main

import (
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func TestRunReachesASecuredRegistry(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	defer brokers.Close()
	fake := srfake.New(srfake.WithAuth("Basic bWU6c2VjcmV0"))
	defer fake.Close()
	fake.SeedSchema("t-value", 1, 1, sr.Schema{Schema: `{"type":"record","name":"R","fields":[{"name":"N","type":"int"}]}`})
	server := httptest.NewTLSServer(fake.Handler())
	defer server.Close()

	s := newShell(t, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	const script = "CREATE STREAM s WITH (KAFKA_TOPIC='t', VALUE_FORMAT='AVRO'); INSERT INTO s VALUES (7); SELECT * FROM s;"
	kafka := "--kafka=" + brokers.ListenAddrs()[0]
	_, stderr := s.start(script, "run", kafka, "-").exits(1)
	s.contains(stderr, "--schema-registry URL")

	s.env = []string{"CHRONOS_SCHEMA_REGISTRY_PASSWORD=secret", "CHRONOS_SCHEMA_REGISTRY_CA=ca.pem"}
	stdout, _ := s.start(script, "run", kafka, "--schema-registry", strings.Replace(server.URL, "//", "//me@", 1), "--format", "csv", "-").exits(0)
	s.equal(stdout, "n\n7\n")
}
