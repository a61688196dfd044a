package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// dropRelation is DROP STREAM or DROP TABLE. A topic goes only once nothing here can write it again.
func (s *Session) dropRelation(ctx context.Context, c *call, tree *ast.Drop) (*Result, error) {
	r := c.snapshot.Find(tree.Name.Text)
	deletes := tree.DeleteTopic && r != nil
	if deletes {
		if err := checkTopicDeletable(s.e.catalog.Load(), r); err != nil {
			return nil, err.At(tree.Name.Pos)
		}
	}
	result, err := s.drop(c, kindWord(tree.Table), tree.Name, tree.IfExists)
	if err != nil || !deletes || s.e.config.Offline {
		return result, err
	}
	cluster, err := s.e.clusterOf(r.Connector)
	if err == nil {
		err = cluster.DeleteTopic(ctx, &r.Relation)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %q was dropped, but: %w", r.Kind, r.Name, err)
	}
	return result, nil
}

func checkTopicDeletable(snapshot *lineage.Graph, r *catalog.Relation) *sqlerr.Error {
	switch {
	case r.Connector.Kafka == nil:
		return sqlerr.New(sqlerr.WrongObjectType, "%s %q has no Kafka topic to delete", r.Kind, r.Name).WithHint("Leave DELETE TOPIC out.")
	case r.ReadOnly:
		return sqlerr.New(sqlerr.WrongObjectType, "cannot delete the topic of source %s %q, which is read-only", r.Kind, r.Name).WithHint("Leave DELETE TOPIC out.")
	}
	for _, name := range snapshot.Names() {
		if other := snapshot.Find(name).Connector; name != r.Name && snapshot.SameTopic(other, r.Connector) {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot delete Kafka topic %q because %q uses it too", other.Kafka.Topic, name).WithHint("DROP that first.")
		}
	}
	return nil
}

// drop removes a relation of the kind that word names.
func (s *Session) drop(c *call, word string, name ast.Name, ifExists bool) (*Result, error) {
	e, result := s.e, done("DROP %s", word)
	if ifExists && c.snapshot.Find(name.Text) == nil {
		s.notify(sqlerr.New(sqlerr.Success, "%s %q does not exist, skipping", strings.ToLower(word), name.Text))
		return result, nil
	}
	r, err := c.relation(name)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkDroppable(c.snapshot, r, name, word), e.checkNoPipelineUses(r.Name)); err != nil {
		return nil, err
	}
	e.cancelReaders(&r.Relation)
	remove := func(edit *catalog.Edit) {
		// Some may have started since. No more can, but all statements wait meanwhile, so most were cancelled above.
		e.cancelReaders(&r.Relation)
		edit.DeleteRelation(r)
		e.dropStorage(edit, r.ID, r.Feed)
	}
	if owner := c.snapshot.Query(r.Name); owner != nil {
		return result, s.terminate(owner, remove)
	}
	return result, s.pruneCatalog(remove)
}

// cancelReaders ends the transient queries that read a relation.
func (e *Engine) cancelReaders(r *plan.Relation) {
	for _, t := range e.liveTransients() {
		if slices.Contains(t.sources, r.Name) {
			t.run.Cancel(dropped(r))
		}
	}
}

func checkDroppable(snapshot *catalog.Snapshot, r *catalog.Relation, name ast.Name, asked string) error {
	if r.ID < catalog.FirstID {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%q is a system relation", r.Name).At(name.Pos)
	}
	if word := dropWord(r.Kind); word != asked {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a %s", r.Name, strings.ToLower(word)).At(name.Pos).WithHint("Use DROP %s.", word)
	}
	if views := viewsUsing(snapshot, r.Name); len(views) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop %s %q because views depend on it: %s", strings.ToLower(asked), r.Name, strings.Join(views, ", ")).
			At(name.Pos).WithHint("DROP those views first.")
	}
	var users []string
	for _, q := range snapshot.Queries() {
		if q.Reads(r.Name) || q.Target == r.Name && !q.Owns {
			users = append(users, sql.QuoteIdentifier(q.Name))
		}
	}
	if len(users) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop %s %q because queries depend on it: %s", r.Kind, r.Name, strings.Join(users, ", ")).
			At(name.Pos).WithHint("TERMINATE those queries, or DROP what they write, first.")
	}
	return nil
}
