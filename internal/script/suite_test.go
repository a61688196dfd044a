package script_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/internal/script"
)

var update = flag.Bool("update", false, "write what each script prints to its .out file")

// TestGolden runs the repository's golden tests as chronos-sqld test does. To rewrite some:
//
//	go test ./internal/script -run 'TestGolden/testdata/windows' -update
func TestGolden(t *testing.T) {
	const repository = "../../"
	paths, err := script.FindTests([]string{repository + "testdata", repository + "examples"})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, repository), func(t *testing.T) {
			t.Parallel()
			if _, err := script.Test(t.Context(), path, script.TestOptions{Update: *update, Timeout: script.DefaultTimeout}); err != nil {
				t.Error(err)
			}
		})
	}
}
