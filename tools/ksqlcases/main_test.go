package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// report runs the cases of testdata whose files match.
func report(t *testing.T, files string, brokers ...string) (text string, failed int) {
	t.Helper()
	o := options{Dir: "testdata", Kafka: brokers, File: *regexp.MustCompile(files), Name: *regexp.MustCompile(""), Timeout: time.Minute}
	var out strings.Builder
	failed, err := o.run(t.Context(), &out)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), failed
}

// Each case in wrong.jsonl differs in one way from what the engine does. The other files' cases are right.
func TestOnlyWrongCasesFail(t *testing.T) {
	cases, err := loadCases("testdata")
	if err != nil {
		t.Fatal(err)
	}
	text, failed := report(t, "")
	wrong := 0
	for _, c := range cases {
		isWrong := c.file == "wrong.jsonl"
		if isWrong {
			wrong++
		}
		if strings.Contains(text, fmt.Sprintf("FAIL %s:%d %s\n", c.file, c.line, c.Name)) != isWrong {
			t.Errorf("%s:%d: failing should be %t", c.file, c.line, isWrong)
		}
	}
	last := fmt.Sprintf("\n%d of %d cases pass\n", len(cases)-wrong, len(cases))
	for _, want := range []string{"record 2 differs; 1 were expected and 2 written", `column "NOTHING" does not exist`, `"ksql.unheard.of"`} {
		if !strings.Contains(text, want) {
			t.Errorf("no cause says %q", want)
		}
	}
	if failed != wrong || !strings.HasSuffix(text, last) || t.Failed() {
		t.Errorf("%d cases failed, where %d should, and the report should end with %q:\n%s", failed, wrong, last, text)
	}
}

func TestCasesThatAreNotChosenDoNotPass(t *testing.T) {
	if text, _ := report(t, "^none$"); !regexp.MustCompile(`\n0 of [1-9]\d* cases pass\n$`).MatchString(text) {
		t.Errorf("the report is %q", text)
	}
}
