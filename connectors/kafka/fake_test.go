//go:build !integration

package kafka

import "testing"

// brokers returns the cluster that most tests run on: without the integration tag, a fake.
func brokers(t testing.TB) []string { return newFake(t).ListenAddrs() }
