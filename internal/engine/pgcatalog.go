package engine

import (
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// pgCatalog returns PostgreSQL's catalogs as the session sees them in a snapshot.
func (s *Session) pgCatalog(snapshot *catalog.Snapshot, set func(name, value string, local bool) (string, error)) *pgcatalog.Catalog {
	who := s.who
	user := who.rights(snapshot).user
	if user == nil {
		user = &catalog.User{NoLogin: true}
	}
	seen := pgcatalog.Session{
		Snapshot: snapshot, User: user, Database: s.options.Database, ProcessID: s.options.ProcessID,
		UpperCase: s.upperCase(), Set: set, DiskBytes: s.e.store.DiskBytes,
		Signal: func(processID uint32, terminate bool) (bool, error) {
			return s.signal(who.rights(s.e.catalog.Load().Snapshot), processID, terminate)
		},
		May: func(u *catalog.User, r *plan.Relation, privilege ast.Privilege) bool {
			return rights{snapshot, presentUser(snapshot, u)}.May(r, privilege)
		},
	}
	for i := range setting.All {
		known := &setting.All[i]
		seen.Settings = append(seen.Settings, pgcatalog.Setting{
			Name: known.Name, Value: s.valueOf(known), Default: known.Default, Summary: known.Summary, ReadOnly: known.Fixed(),
		})
	}
	return pgcatalog.New(seen)
}

// inPGCatalog reports whether a name in FROM means one of PostgreSQL's catalogs.
func (s *Session) inPGCatalog(name string) bool {
	return pgcatalog.Relation(name) != nil ||
		s.e.catalog.Load().Find(name) == nil && pgcatalog.Relation("pg_catalog."+strings.ToLower(name)) != nil
}

// catalogFunctions is a statement's planner.System. Most statements never need it to make a catalog.
type catalogFunctions struct {
	session  *Session
	snapshot *catalog.Snapshot
	made     *pgcatalog.Catalog
	// changes are what set_config has asked for. Only running a SELECT makes them.
	changes []*ast.Set
}

func (f *catalogFunctions) catalog() *pgcatalog.Catalog {
	if f.made == nil {
		f.made = f.session.pgCatalog(f.snapshot, f.setLater)
	}
	return f.made
}

func (f *catalogFunctions) Routine(name string, args int) *plan.Routine {
	if !pgcatalog.HasRoutine(name, args) {
		return nil
	}
	return f.catalog().Routine(name, args)
}

func (f *catalogFunctions) Conversion(from, to types.Type) *plan.Routine {
	return f.catalog().Conversion(from, to)
}

func (f *catalogFunctions) setLater(name, value string, local bool) (string, error) {
	change := &ast.Set{Name: ast.Name{Text: name}, Value: value, Local: local}
	_, kept, err := setting.Check(change)
	if err == nil {
		f.changes = append(f.changes, change)
	}
	return kept, err
}

func (f *catalogFunctions) applyChanges() error {
	for _, change := range f.changes {
		if _, err := f.session.set(change); err != nil {
			return err
		}
	}
	return nil
}
