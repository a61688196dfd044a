// Package differential holds tests that run seeded random expressions and pull
// queries through the engine and through a real PostgreSQL, and compare them.
//
//	export CHRONOS_TEST_POSTGRES=$(tools/postgres start DIR)
//	go test -tags integration ./internal/differential -seed 1 -seeds 100
//
// Both must give the same rows, or fail with the same class of SQLSTATE.
// dialect_test.go lists where the two differ on purpose.
package differential
