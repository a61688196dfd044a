// Package simulation tests the whole engine against a naive model of the dialect. It has only tests.
//
// A seed picks a workload: records, and one query or a chain of two. The
// workload is then run through SQL under several setups, which vary the source
// and its partitions, the batch size, the parallelism and the memory limit, and
// add restarts, crashes and full disks. After each step, whatever a user can see
// is compared with the model, which shares no code with the engine.
//
// The relational_ files do the same for joins, rankings and changing tables. There a
// seed composes a query of parts, each of which is some SQL and a loop that gives its rows.
//
//	go test ./internal/simulation -seeds 1000   # more seeds than the default
//	go test ./internal/simulation -seed 417     # one seed
//
// A seed fixes the workload, the setups and the faults. It does not fix how
// goroutines are scheduled, so a failure may need -count to show again.
package simulation
