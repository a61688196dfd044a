// Package integration holds end-to-end tests of the built server against real
// Kafka, PostgreSQL and psql. They are behind the build tag integration:
//
//	export CHRONOS_TEST_KAFKA=$(tools/kafka start /tmp/kafka)
//	export CHRONOS_TEST_POSTGRES=$(tools/postgres start /tmp/postgres)
//	go test -tags integration ./internal/integration
//
// The tests run in parallel. Each has its own server, topics and tables. The test
// of a full disk mounts one in a namespace, which the system must allow.
package integration
