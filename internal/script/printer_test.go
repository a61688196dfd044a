package script

import (
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql/types"
)

func TestRepeatedNamesAreToldApart(t *testing.T) {
	var columns []types.Column
	for name := range strings.FieldsSeq("k v k k_1 k v") {
		columns = append(columns, types.Column{Name: name})
	}
	var names []string
	for _, c := range distinctlyNamed(columns) {
		names = append(names, c.Name)
	}
	if got, want := strings.Join(names, " "), "k v k_2 k_1 k_3 v_1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
