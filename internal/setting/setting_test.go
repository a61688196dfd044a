package setting

import (
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql/ast"
)

func TestEverySettingIsFoundAndTakesItsDefault(t *testing.T) {
	for i := range All {
		known := &All[i]
		for _, name := range []string{strings.ToUpper(known.Name), streamsPrefix + known.Name} {
			if found, err := Find(ast.Name{Text: name}); found != known {
				t.Errorf("%s: found %v, %v", name, found, err)
			}
		}
		if known.Default == "" {
			continue
		}
		_, kept, err := Check(&ast.Set{Name: ast.Name{Text: known.Name}, Value: known.Default})
		if known.Fixed() != (err != nil) || err == nil && kept != known.Default {
			t.Errorf("%s: its default gave %q, %v", known.Name, kept, err)
		}
	}
}
