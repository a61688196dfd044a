package main

import (
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "",
		"to be or\r\n\n  not\tto be": "be 2\nnot 1\nor 1\nto 2\n",
	} {
		var out strings.Builder
		if err := run(t.Context(), strings.NewReader(text), &out); err != nil || out.String() != want {
			t.Errorf("%q gave %q and %v, want %q", text, out.String(), err, want)
		}
	}
}
