package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// CREATE OR REPLACE of a running query is decided here. It then either goes on from the
// old version's state (replace_keep.go), or builds its own from history (replace_rebuild.go) and switches (replace_switch.go).

// replacement is a CREATE OR REPLACE … AS SELECT that has been planned. Its relation has the old one's ids.
type replacement struct {
	catalog.Replacement
	planner.Succession
	planner.ReplaceOptions
	planned *planner.Query
	old     *catalog.Query
	was     *catalog.Relation
	// from is where a rebuild starts, missing what it will not find, and doubts what it may not.
	from            state.Checkpoint
	missing, doubts []string
}

func (s *Session) replaceQuery(ctx context.Context, c *call, tree *ast.CreateAs) error {
	x, err := s.planReplacement(ctx, c, tree)
	switch {
	case err != nil:
		return err
	case x.lacksHistory() != nil:
		return x.lacksHistory().At(tree.Name.Pos)
	case x.changesNothing():
		return nil
	case s.e.connector(&x.Relation.Relation) == plan.Kafka:
		if err := s.e.connect(ctx, &x.Relation, nil); err != nil {
			return err
		}
	}
	if s.e.node != nil {
		return s.replaceInCluster(ctx, x)
	}
	if s.e.config.PlanOnly {
		return s.alter(x.old, func(edit *catalog.Edit, changed *catalog.Query) {
			changed.Root, changed.Feeds = x.Query.Root, nil
			edit.PutRelation(&x.Relation)
		})
	}
	return s.whileHalted(x.old, func() error {
		if err := s.trySink(ctx, x); err != nil {
			return err
		}
		if x.Way != planner.Rebuild {
			return s.keepState(ctx, x)
		}
		if err := s.beginRebuild(x); err != nil {
			return err
		}
		s.notify(sqlerr.New(sqlerr.Success, "%s %q is being rebuilt, since %s", x.was.Kind, x.was.Name, x.Why).
			WithDetail("The old version serves until the new one has caught up. FLUSH waits for that."))
		for _, missing := range slices.Concat(x.missing, x.doubts) {
			s.notify(sqlerr.New(sqlerr.Warning, "%s", missing))
		}
		return nil
	})
}

func (s *Session) planReplacement(ctx context.Context, c *call, tree *ast.CreateAs) (*replacement, error) {
	x := &replacement{old: c.snapshot.Query(tree.Name.Text), was: c.snapshot.Find(tree.Name.Text)}
	if err := checkReplaceable(x.was, tree.Name, tree.Table, true); err != nil {
		return nil, err
	}
	if x.old == nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "cannot replace %s %q: its query has been terminated", x.was.Kind, x.was.Name).
			At(tree.Name.Pos).WithHint("DROP it first.")
	}
	planned, q, err := c.planner.CreateAs(tree)
	if err != nil {
		return nil, err
	}
	x.planned, x.ReplaceOptions, x.Relation = q, planner.ReplaceOptionsOf(tree), *x.was
	x.Relation.Relation = *planned
	if err := s.decide(ctx, x); err != nil {
		return nil, sqlerr.From(err).At(tree.Name.Pos)
	}
	r := &x.Relation
	x.Query = catalog.Query{
		Name: r.Name, SQL: c.textFrom(tree.Query.Pos), Root: q.Root, Target: r.Name, Feeds: feedsNeeded(c.snapshot, q.Root),
		Owns: true, Carries: carries(r),
	}
	if s.e.node != nil {
		return x, x.fitToShards(c.snapshot)
	}
	if x.Way != planner.Rebuild || x.isPending() {
		return x, nil
	}
	return x, s.findHistory(ctx, c.snapshot, x)
}

// lacksHistory returns the refusal of a rebuild that would not find all that the old version has read, or nil.
func (x *replacement) lacksHistory() *sqlerr.Error {
	if len(x.missing) == 0 || x.IgnoreMissingHistory {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "cannot rebuild %s %q: %s", x.was.Kind, x.was.Name, strings.Join(x.missing, "; ")).
		WithDetail("It needs the history of its sources, since %s.", x.Why).
		WithHint("To rebuild it from what remains, add WITH (MISSING_HISTORY='ignore').")
}

// carries reports whether the readers of a relation that a query makes take their watermark from that query.
func carries(r *catalog.Relation) bool { return r.Changes == plan.Appends && !r.Restamped }

// checkReplaceable refuses to replace a relation by another sort of thing.
func checkReplaceable(was *catalog.Relation, name ast.Name, table, derived bool) error {
	refuse := func(problem string, args ...any) error {
		return sqlerr.New(sqlerr.WrongObjectType, "cannot replace %s %q: %s", was.Kind, was.Name, fmt.Sprintf(problem, args...)).
			At(name.Pos).WithHint("DROP it first.")
	}
	switch {
	case was.ID < catalog.FirstID:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%q is a system relation", was.Name).At(name.Pos)
	case dropWord(was.Kind) != kindWord(table):
		return refuse("it is not a %s", strings.ToLower(kindWord(table)))
	case derived && !was.Derived:
		return refuse("it was not made by a query")
	case was.Derived && !derived:
		return refuse("it was made by a query")
	}
	return nil
}

// decide fits the new relation and plan to the old ones, and chooses the way from one to the other.
func (s *Session) decide(ctx context.Context, x *replacement) error {
	snapshot, r, was, q := s.e.catalog.Load(), &x.Relation, x.was, x.planned
	if snapshot.DerivesFrom(q.Root.Relations(), was.Name) {
		return sqlerr.New(sqlerr.InvalidDefinition, "rows of %q already flow to what this query reads, so it would read its own output", was.Name)
	}
	if err := s.e.checkPlace(ctx, was, r); err != nil {
		return err
	}
	if err := checkNoEcho(&was.Relation, q.Sources); err != nil {
		return err
	}
	x.AppendOnly = r.Kind == plan.Stream || x.KeepClosedWindows && was.Changes == plan.Appends && r.Changes == plan.Appends
	conformed, from, err := s.e.conform(snapshot, x)
	if err != nil && sqlerr.From(err).Code == sqlerr.DependentObjectsExist {
		return err
	} else if err != nil {
		if reason := whyShapeIsFixed(snapshot, x); reason != "" {
			return sqlerr.From(err).WithDetail("%s", reason).WithHint("DROP it first, or choose another name.")
		}
		r.ID, x.Reshapes, x.Succession = was.ID, true, planner.Succession{Way: planner.Rebuild, Why: "its columns or its key have changed"}
		return nil
	}
	r.Relation, q.Root = *conformed, planner.Rearrange(q.Root, conformed, from)
	switch x.Succession = planner.Succeed(x.old.Root, q.Root, x.AppendOnly); {
	case x.Way == planner.Restate && was.Feed != 0:
		x.Way, x.Why = planner.Rebuild, "queries that follow it from its start need its rows as they now are"
	case x.Way == planner.Restate && !s.e.isStoredTable(&r.Relation):
		x.Way = planner.Keep
	}
	if x.Way != planner.Rebuild {
		q.Root.Changes = max(q.Root.Changes, x.old.Root.Changes)
	}
	// Files that have had a column _op keep it.
	if x.Way != planner.Rebuild || r.Connector.Kind == plan.File && was.Changes >= plan.Deletes {
		r.Changes = max(r.Changes, was.Changes)
	}
	if x.Way != planner.Rebuild {
		return nil
	}
	if x.AppendOnly && !planner.CanHandOver(x.old.Root, q.Root) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot replace %s %q: the two versions differ in the rows that they keep back, so some would be lost or doubled", r.Kind, r.Name).
			WithDetail("An outer join, OVER, a ranking or a trigger releases rows as time passes.").
			WithHint("Leave their conditions, bounds, grace periods and watermarks as they are, or write to a new %s.", r.Kind)
	}
	return checkReaders(snapshot, x)
}

// checkPlace refuses a new definition that has its rows elsewhere, or in another format. It changes nothing outside.
func (e *Engine) checkPlace(ctx context.Context, was, r *catalog.Relation) error {
	// Without its id, a cluster would take it for a new relation and give it an empty topic.
	r.ID = was.ID
	if e.connector(&r.Relation) != plan.Kafka {
		if err := e.connect(ctx, r, nil); err != nil {
			return err
		}
	}
	before, after := placeOf(was.Connector), placeOf(r.Connector)
	if before != after {
		return sqlerr.New(sqlerr.InvalidDefinition, "cannot replace %s %q: it would move from %s to %s", was.Kind, was.Name, before, after).
			WithHint("Give the same WITH clause as when it was created, or DROP it first.")
	}
	if k := r.Connector.Kafka; k != nil {
		k.TopicID, k.UsualRetention = was.Connector.Kafka.TopicID, was.Connector.Kafka.UsualRetention
		// Other options only choose among schemas, which each record names.
		layout := func(o plan.FormatOptions) plan.FormatOptions {
			return plan.FormatOptions{Delimiter: o.Delimiter, Unwrapped: o.Unwrapped, Nullable: o.Nullable}
		}
		if old := was.Connector.Kafka; layout(old.KeyOptions) != layout(k.KeyOptions) || layout(old.ValueOptions) != layout(k.ValueOptions) ||
			r.Derived && old.KeyOptions != k.KeyOptions {
			return sqlerr.New(sqlerr.InvalidDefinition, "cannot replace %s %q: the options of its topic's formats would change", was.Kind, was.Name).
				WithHint("Keep the delimiter, the wrapping of a single value and the key's schema as they are.")
		}
	}
	return nil
}

func placeOf(c plan.Connector) string {
	location, format := whereAndHow(c)
	if format != "" {
		format = "(" + format + ")"
	}
	return strings.Join(strings.Fields(string(c.Kind)+" "+location+" "+format), " ")
}

// whyShapeIsFixed says what depends on the columns and key of a replacement's target, or is empty.
func whyShapeIsFixed(snapshot *lineage.Graph, x *replacement) string {
	readers, views := readerNames(snapshot.ReadersOf(x.was.Name)), viewsUsing(snapshot.Snapshot, x.was.Name)
	switch kind := x.was.Connector.Kind; {
	case x.AppendOnly:
		return "The rows already written cannot be recalled."
	case kind != plan.Native && kind != plan.Blackhole:
		return "Its sink has rows of the old shape."
	case readers != "":
		return fmt.Sprintf("Queries depend on it: %s.", readers)
	case len(views) > 0:
		return fmt.Sprintf("Views depend on it: %s.", strings.Join(views, ", "))
	}
	return ""
}

func readerNames(readers []*catalog.Query) string {
	var names []string
	for _, q := range readers {
		names = append(names, sql.QuoteIdentifier(q.Name))
	}
	return strings.Join(slices.Compact(names), ", ")
}

// checkReaders refuses a rebuild that would break what the plans of a relation's readers rely on.
func checkReaders(snapshot *lineage.Graph, x *replacement) error {
	was, r := x.was, &x.Relation
	readers := snapshot.FollowersOf(was.Name)
	if len(readers) == 0 {
		return nil
	}
	sameWindows := sameJSON(was.RowWindow, r.RowWindow)
	if !x.AppendOnly && (r.Changes != plan.Appends || !sameWindows || len(r.Columns) == len(was.Columns)) {
		return reliedOn(was, readers)
	}
	if readers = slices.DeleteFunc(readers, func(q *catalog.Query) bool { return !keepsState(q.Root) }); !sameWindows && len(readers) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot change the windows of %s %q because queries depend on them: %s", was.Kind, was.Name, readerNames(readers)).
			WithHint("DROP those first, or choose another name.")
	}
	return nil
}

func reliedOn(was *catalog.Relation, readers []*catalog.Query) error {
	return sqlerr.New(sqlerr.DependentObjectsExist, "cannot change the rows of table %q because queries have taken them as final: %s", was.Name, readerNames(readers)).
		WithHint("Columns may be added. To change only the windows that are still open, add WITH (CLOSED_WINDOWS='keep').")
}

// sameJSON compares parts of the catalog as they are stored.
func sameJSON[T any](a, b T) bool {
	first, _ := json.Marshal(a) // The catalog is stored as JSON, so this cannot fail.
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

// isPending reports whether the same replacement is already under way.
func (x *replacement) isPending() bool {
	next := x.old.Next
	if next == nil || next.AppendOnly != x.AppendOnly || !planner.Alike(next.Query.Root, x.Query.Root) {
		return false
	}
	pending := next.Relation.Relation
	pending.ID = x.was.ID
	return sameJSON(pending, x.Relation.Relation)
}

func (x *replacement) changesNothing() bool {
	return x.isPending() || x.Way == planner.Unchanged && x.old.Next == nil && x.old.Abandoned == nil &&
		x.old.SQL == x.Query.SQL && sameJSON(x.was.Relation, x.Relation.Relation)
}

// trySink finds out whether a halted query's sink can take the new columns, and has it make room for them.
func (s *Session) trySink(ctx context.Context, x *replacement) error {
	if x.old.Outbox == 0 || sameJSON(x.was.Relation, x.Relation.Relation) {
		return nil
	}
	p := s.e.persistent(x.old)
	if x.Way != planner.Rebuild && len(retiredIn(x.was, &x.Relation.Relation)) > 0 {
		if err := p.drain(); err != nil {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "cannot replace %s %q while rows with its old columns wait for its sink", x.was.Kind, x.was.Name).
				WithDetail("%s", err).WithHint("Try again once FLUSH succeeds.")
		}
	}
	p.closePublisher()
	return s.reachSink(ctx, &x.Relation.Relation, x.old.Writer)
}

func (s *Session) cancelReplacement(c *call, tree *ast.CancelReplace) error {
	q, err := c.query(tree.Query)
	if err != nil {
		return err
	}
	if q.Next == nil && q.Abandoned == nil {
		s.notify(sqlerr.New(sqlerr.Success, "query %q has no pending replacement", q.Name))
		return nil
	}
	p := s.e.persistent(q)
	p.halt()
	defer p.restore()
	return s.discardNext(p, q, nil)
}
