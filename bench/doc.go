// Package bench measures the built chronos-sqld as users run it: a whole
// process, with its default checkpoints, on a real data directory.
//
//	go test ./bench -run '^$' -bench . -benchtime 1x -timeout 1h
//
// It needs Linux, and servers at $CHRONOS_TEST_KAFKA and $CHRONOS_TEST_POSTGRES.
// It writes about 2.5 GB of input under the system's temporary folder, and
// removes it afterwards. The command in race/ compares Chronos with its peers.
// docs/performance.md has the figures.
package bench
