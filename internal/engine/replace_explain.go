package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql/ast"
)

// explainReplace says what a CREATE OR REPLACE would do. A change that could never be made is an error here too.
func (s *Session) explainReplace(ctx context.Context, c *call, tree *ast.CreateAs) ([]string, error) {
	if c.snapshot.Find(tree.Name.Text) == nil {
		return []string{"Create: there is nothing to replace"}, nil
	}
	x, err := s.planReplacement(ctx, c, tree)
	if err != nil {
		return nil, err
	}
	return append(x.describe(s.e.catalog.Load()), x.describeColumns()...), nil
}

func (x *replacement) describe(snapshot *lineage.Graph) []string {
	const fromNowOn = "Rows already written stay as they are."
	switch refusal := x.lacksHistory(); {
	case refusal != nil:
		return []string{"Replace: refuse, since history is gone: " + strings.Join(x.missing, "; "), refusal.Detail, refusal.Hint}
	case x.isPending():
		return []string{"Replace: nothing changes, since this version is already being rebuilt"}
	case x.Way == planner.Unchanged:
		return []string{"Replace: keep state, since the plan is the same"}
	case x.Way == planner.Restate:
		return []string{"Replace: keep state, since the new columns follow from the stored ones", "Each stored row is changed at once."}
	case x.Way == planner.Keep:
		return []string{"Replace: keep state and positions, since nothing that the query remembers has changed", fromNowOn}
	}
	lines := []string{"Replace: rebuild from history, since " + x.Why, "The old version serves until the new one has caught up."}
	readers := readerNames(snapshot.FollowersOf(x.was.Name))
	switch {
	case x.AppendOnly:
		lines = append(lines, fromNowOn)
	case x.Reshapes:
		lines = append(lines, "The new table then takes its place, and push queries on it end.")
	case readers != "":
		lines = append(lines, "It fails if the rows gain more than columns, since queries have taken them as final: "+readers+".")
	default:
		lines = append(lines, "The table and its sink then get only the difference.")
	}
	for _, missing := range x.missing {
		lines = append(lines, "Ignored: "+missing+".")
	}
	for _, doubt := range x.doubts {
		lines = append(lines, "Warning: "+doubt+".")
	}
	return lines
}

// describeColumns says which columns a replacement renames or drops.
func (x *replacement) describeColumns() (lines []string) {
	if x.Reshapes {
		return nil
	}
	for _, i := range retiredIn(x.was, &x.Relation.Relation) {
		line := fmt.Sprintf("Column %q is renamed to %q.", x.was.Columns[i].Name, x.Relation.Columns[i].Name)
		if x.Relation.Columns[i].Dropped {
			line = fmt.Sprintf("Column %q is dropped, and push queries on the %s end.", x.was.Columns[i].Name, x.was.Kind)
		}
		lines = append(lines, line)
	}
	return lines
}
