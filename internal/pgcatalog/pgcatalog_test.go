package pgcatalog

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// newCatalog has a table with a key, a view and a grant, so that each relation that can have rows has some.
func newCatalog(t *testing.T) *Catalog {
	db, err := storage.Open("/data", storage.Options{FS: vfs.NewMem(), Memory: 8 << 20})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	empty, err := catalog.Load(db)
	if err != nil {
		t.Fatal(err)
	}
	edit := empty.Edit(db.NewBatch())
	defer edit.Batch.Close()
	columns := []plan.Column{{Column: types.Column{Name: "id", Type: types.Of(types.Int)}}}
	edit.PutRelation(&catalog.Relation{Relation: plan.Relation{ID: edit.NewID(), Name: "t", Kind: plan.Table, Columns: columns, Key: []int{0}}})
	edit.PutRelation(&catalog.Relation{Relation: plan.Relation{ID: edit.NewID(), Name: "v", Kind: plan.SavedQuery, Columns: columns}})
	edit.PutGrant(catalog.Grant{Relation: catalog.FirstID, User: catalog.PublicID, Privileges: ast.Privileges()})
	return New(Session{
		Snapshot: edit.Snapshot, User: edit.User(catalog.FirstUser), Settings: []Setting{{Name: "a"}},
		May:       func(*catalog.User, *plan.Relation, ast.Privilege) bool { return true },
		Set:       func(_, value string, _ bool) (string, error) { return value, nil },
		Signal:    func(uint32, bool) (bool, error) { return false, nil },
		DiskBytes: func(uint64) (int64, error) { return 1, nil },
	})
}

// The definitions are text and maps, so the compiler cannot check them.
func TestEveryRelationHasRowsOfItsOwnTypes(t *testing.T) {
	c := newCatalog(t)
	for _, r := range relations().all {
		rows := c.Rows(r.Name)
		if (len(rows.Values) > 0) != (r.rows != nil) {
			t.Errorf("%s has %d rows", r.Name, len(rows.Values))
		}
		for _, row := range rows.Values {
			for i, v := range row {
				if layout := v.Type.Layout(); v.Str != "" && layout != types.Strings || v.Int != 0 && layout != types.Ints {
					t.Fatalf("%s.%s is of type %s, and has %+v", r.Name, rows.Columns[i].Name, v.Type, v)
				}
			}
		}
	}
}

func TestObjectsHaveDifferentNumbers(t *testing.T) {
	c, owners := newCatalog(t), map[int64]string{}
	for _, r := range relations().all {
		if r.Columns[0].Name != "oid" {
			continue
		}
		for _, row := range c.Rows(r.Name).Values {
			if other, taken := owners[row[0].Int]; taken {
				t.Errorf("%d is in both %s and %s", row[0].Int, other, r.Name)
			}
			owners[row[0].Int] = r.Name
		}
	}
}

func FuzzFunctions(f *testing.F) {
	for _, oid := range []int64{0, -1, ownerOID, pgClassOID, firstFunctionOID, oidOf(catalog.FirstID), oidOf(catalog.FirstID) + indexOffset} {
		f.Add(oid, int64(1), "select")
		f.Add(oid, int64(-9), `public."t`)
	}
	f.Add(int64(1700), int64(1)<<40, "numeric(3)[][]")
	var c *Catalog
	f.Fuzz(func(t *testing.T, first, others int64, words string) {
		if c == nil {
			c = newCatalog(t)
		}
		for s := range functionsBySignature() {
			routine := c.Routine(s.name, s.args)
			args, n := make([]types.Value, s.args), first
			for i, param := range routine.Params {
				if args[i].Type = param; param.Layout() == types.Ints {
					args[i].Int, n = n, others
				} else if !param.Nested() {
					args[i].Str = words
				}
			}
			if v, err := routine.Call(args); err == nil && !v.Null && v.Type.Layout() != routine.Result.Layout() {
				t.Errorf("%s gave %+v for a %s", s.name, v, routine.Result)
			}
		}
	})
}
