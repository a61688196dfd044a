package script

import (
	"errors"
	"strings"
	"testing"
)

// FuzzSteps checks that any text is read to its end, with every error placed and the whole of it echoed.
func FuzzSteps(f *testing.F) {
	f.Add("SELECT 1; COPY s FROM STDIN; -- rows\r\nit's\n\\.\n\\i 'a b.sql'; -- why\n/* open")
	f.Add("\uFEFF\\clock +1s\n;;COPY s FROM STDIN; SELECT 'é\xff")
	f.Fuzz(func(t *testing.T, text string) {
		source := &Source{Name: "fuzz.sql", Text: text}
		echo := transcript{script: source}
		for s, err := range source.steps(func(string) (*Source, error) { return nil, errors.New("no files") }) {
			if strings.HasPrefix(s.Text, "COPY") {
				_, err = s.takeData()
			}
			if err != nil && !strings.HasPrefix(s.fail(err).Error(), "fuzz.sql:") {
				t.Errorf("%v has no place", s.fail(err))
			}
			echo.write(s)
		}
		echo.echo(len(text))
		squeeze := strings.NewReplacer(" ", "", "\t", "", "\n", "").Replace
		if got := string(echo.text); squeeze(got) != squeeze(text) {
			t.Errorf("%q was echoed as %q", text, got)
		}
	})
}
