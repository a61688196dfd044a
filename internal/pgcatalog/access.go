package pgcatalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Objects have no owners, since every administrator may do anything. The first user is shown as that of all.
const ownerName = catalog.FirstUser

func userOID(u *catalog.User) int64 {
	if u.Name == ownerName {
		return ownerOID
	}
	return oidOf(u.ID)
}

func (c *Catalog) roleName(oid int64) (string, bool) {
	if u, found := find(c.users(), func(u *catalog.User) bool { return userOID(u) == oid }); found {
		return u.Name, true
	}
	return "", false
}

func (c *Catalog) roleOID(name string) (int64, bool) {
	_, folded := c.splitName(name)
	if u := cmp.Or(c.session.Snapshot.User(name), c.session.Snapshot.User(folded)); u != nil {
		return userOID(u), true
	}
	return 0, false
}

// mayUse reports whether the session's user has any privilege on a class.
func (c *Catalog) mayUse(k *class) bool {
	return slices.ContainsFunc(ast.Privileges(), func(p ast.Privilege) bool { return c.session.May(c.session.User, &k.relation.Relation, p) })
}

func (k *class) takesRows() bool { return planner.CheckWritable(&k.relation.Relation) == nil }

func (k *class) isUnique() bool { return k.relation.Kind == plan.Table }

// grant is what has been granted to one user, or with no name to all.
type grant struct {
	grantee    string
	privileges []ast.Privilege
}

// collectGrants returns, by relation, the grants that the user may know of: an administrator all, and others those that apply to them.
func (c *Catalog) collectGrants() map[uint64][]grant {
	names, found := map[uint64]string{catalog.PublicID: ""}, map[uint64][]grant{}
	for _, u := range c.users() {
		if c.session.User.Admin || u == c.session.User {
			names[u.ID] = u.Name
		}
	}
	all := c.session.Snapshot.Grants()
	slices.SortFunc(all, func(a, b catalog.Grant) int { return cmp.Compare(a.User, b.User) })
	for _, g := range all {
		if name, known := names[g.User]; known && name != ownerName {
			found[g.Relation] = append(found[g.Relation], grant{name, g.Privileges})
		}
	}
	return found
}

// grantsOn returns the owner's privileges on a table or view, and then those that have been granted.
func (c *Catalog) grantsOn(k *class) []grant {
	return append([]grant{{ownerName, ast.Privileges()}}, c.grants()[k.relation.ID]...)
}

// accessList is pg_class.relacl, which is NULL until something is granted.
func (c *Catalog) accessList(k *class) types.Value {
	grants := c.grantsOn(k)
	if k.kind == indexKind || len(grants) == 1 {
		return null
	}
	return array(grants, func(g grant) types.Value {
		item := "="
		if g.grantee != "" {
			item = sql.QuoteIdentifier(g.grantee) + item
		}
		for i, privilege := range []ast.Privilege{ast.InsertPrivilege, ast.SelectPrivilege, ast.UpdatePrivilege, ast.DeletePrivilege} {
			if slices.Contains(g.privileges, privilege) {
				item += "arwd"[i : i+1]
			}
		}
		return text(item + "/" + ownerName)
	})
}

func (c *Catalog) listGrants(add func(row)) {
	for _, k := range c.tablesAndViews() {
		for _, g := range c.grantsOn(k) {
			for _, privilege := range g.privileges {
				if k.schema == publicSchema && (g.grantee != ownerName || c.session.User.Admin) {
					add(c.about(k, row{
						"grantor": text(ownerName), "grantee": text(cmp.Or(g.grantee, "PUBLIC")),
						"privilege_type": text(string(privilege)), "is_grantable": yesOrNo(g.grantee == ownerName),
					}))
				}
			}
		}
	}
}

var roleRelations = []definition{
	{
		name: "pg_roles",
		columns: `rolname name, rolsuper bool, rolinherit bool = t, rolcreaterole bool, rolcreatedb bool = f, rolcanlogin bool,
			rolreplication bool = f, rolconnlimit int4 = -1, rolpassword text = ********, rolvaliduntil timestamptz,
			rolbypassrls bool = f, rolconfig text[], oid oid`,
		rows: func(c *Catalog, add func(row)) {
			for _, u := range c.users() {
				add(row{"oid": number(userOID(u)), "rolname": text(u.Name), "rolsuper": boolean(u.Admin), "rolcreaterole": boolean(u.Admin), "rolcanlogin": boolean(!u.NoLogin)})
			}
		},
	},
	{
		name: "pg_user",
		columns: `usename name, usesysid oid, usecreatedb bool = f, usesuper bool, userepl bool = f, usebypassrls bool = f,
			passwd text = ********, valuntil timestamptz, useconfig text[]`,
		rows: func(c *Catalog, add func(row)) {
			for _, u := range c.users() {
				if !u.NoLogin {
					add(row{"usename": text(u.Name), "usesysid": number(userOID(u)), "usesuper": boolean(u.Admin)})
				}
			}
		},
	},
}

// holder reports whether a user has a privilege, in upper case, on an object.
type holder func(c *Catalog, u *catalog.User, object types.Value, privilege string) bool

var privilegeFunctions = slices.Concat(
	[]function{{names: "pg_get_userbyid", params: "oid", result: "name", body: userByNumber}},
	asking("has_table_privilege has_any_column_privilege", "regclass", holdsOnClass),
	asking("has_column_privilege", "regclass any", holdsOnClass),
	asking("has_schema_privilege", "regnamespace", everyoneHolds("USAGE")),
	asking("has_database_privilege", "name", everyoneHolds("CONNECT")),
	asking("has_function_privilege", "regproc", everyoneHolds("EXECUTE")),
	asking("has_type_privilege", "regtype", everyoneHolds("USAGE")),
	asking("has_language_privilege has_tablespace_privilege", "name", everyoneHolds("USAGE")),
	asking("pg_has_role", "name", func(_ *Catalog, u *catalog.User, role types.Value, _ string) bool {
		return role.Str == u.Name || role.Str == strconv.FormatInt(userOID(u), 10)
	}),
)

func userByNumber(c *Catalog, args []types.Value) (types.Value, error) {
	if name, found := c.roleName(args[0].Int); found {
		return text(name), nil
	}
	return text("unknown (OID=" + args[0].String() + ")"), nil
}

func everyoneHolds(common string) holder {
	return func(_ *Catalog, _ *catalog.User, _ types.Value, privilege string) bool { return privilege == common }
}

func holdsOnClass(c *Catalog, u *catalog.User, oid types.Value, privilege string) bool {
	k := c.classes().numbered[oid.Int]
	return k != nil && c.session.May(u, &k.relation.Relation, ast.Privilege(privilege))
}

// asking declares the two forms of a function that asks about privileges: for the session's user, and for one that comes first.
func asking(names, object string, holds holder) []function {
	return []function{
		{names: names, params: object + " text", result: "bool", body: func(c *Catalog, args []types.Value) (types.Value, error) {
			return c.holdsAny(c.session.User, holds, args)
		}},
		{names: names, params: "regrole " + object + " text", result: "bool", body: func(c *Catalog, args []types.Value) (types.Value, error) {
			name, found := c.roleName(args[0].Int)
			if !found {
				return boolean(false), nil
			}
			return c.holdsAny(c.session.Snapshot.User(name), holds, args[1:])
		}},
	}
}

var privilegeNames = strings.Fields("SELECT INSERT UPDATE DELETE TRUNCATE REFERENCES TRIGGER RULE MAINTAIN USAGE CREATE CONNECT TEMP TEMPORARY EXECUTE MEMBER SET")

// holdsAny answers for an object, which is the first argument, and a list of privileges, which is the last.
func (c *Catalog) holdsAny(u *catalog.User, holds holder, args []types.Value) (types.Value, error) {
	held := u.Admin
	for listed := range strings.SplitSeq(strings.ToUpper(args[len(args)-1].Str), ",") {
		privilege, _, withOption := strings.Cut(strings.TrimSpace(listed), " WITH ")
		if !slices.Contains(privilegeNames, privilege) {
			return null, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized privilege type: %.80q", privilege)
		}
		held = held || !withOption && holds(c, u, args[0], privilege)
	}
	return boolean(held), nil
}
