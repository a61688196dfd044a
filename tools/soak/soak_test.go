//go:build integration

package main

import (
	"os"
	"testing"
	"time"
)

// TestExercisesRun is too short to judge memory or disk, but keeps the tool working.
func TestExercisesRun(t *testing.T) {
	if _, err := run(t.Context(), options{kafka: os.Getenv("CHRONOS_TEST_KAFKA"), duration: 2 * time.Second}, t.Output()); err != nil {
		t.Fatal(err)
	}
}
