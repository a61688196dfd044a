package pgwire

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const asAnn = "user=ann&password=first"

// withAnn is withStream, and a user who may read it.
func (f *fixture) withAnn() *pgx.Conn {
	f.Helper()
	admin := f.withStream(1)
	f.exec(admin, "CREATE USER ann PASSWORD 'first'; GRANT SELECT ON s TO ann")
	return admin
}

func TestUsersLogInByTheirPresentPassword(t *testing.T) {
	f := newFixture(t)
	admin := f.withAnn()
	verifier, err := auth.NewVerifier("second")
	must(t, err)
	f.exec(f.connect(asAnn), "ALTER USER ann PASSWORD '"+verifier+"'")
	f.connect("user=ann&password=second")
	f.exec(admin, "CREATE ROLE bob PASSWORD 'b'; CREATE USER cy")
	for _, query := range []string{asAnn, "user=bob&password=b", "user=cy&password="} {
		_, err = pgx.Connect(f.ctx, f.url("sslmode=disable&"+query))
		wantCode(t, err, sqlerr.InvalidPassword)
	}
}

func TestPreparedStatementsAreCheckedEachTime(t *testing.T) {
	f := newFixture(t)
	admin, ann := f.withAnn(), f.connect(asAnn)
	_, err := ann.Prepare(f.ctx, "q", "SELECT n FROM s")
	must(t, err)
	f.exec(ann, "q")
	f.exec(admin, "REVOKE ALL ON s FROM ann")
	_, err = ann.Exec(f.ctx, "q")
	wantCode(t, err, sqlerr.InsufficientPrivilege)
	for _, text := range []string{"SELECT * FROM s", "INSERT INTO s VALUES ($1)", "CREATE STREAM t AS SELECT 1 AS n"} {
		_, err = ann.Prepare(f.ctx, "", text)
		wantCode(t, err, sqlerr.InsufficientPrivilege)
	}
}

func TestLosingARightEndsWhatRestsOnIt(t *testing.T) {
	f := newFixture(t)
	admin, w := f.withAnn(), f.login(asAnn)
	w.query(pushQuery).expect("RowDescription", "[1]")
	f.exec(admin, "REVOKE INSERT ON s FROM ann; INSERT INTO s VALUES (2)")
	w.expect("[2]")
	f.exec(admin, "REVOKE SELECT ON s FROM ann; INSERT INTO s VALUES (3)")
	w.expect("ERROR 42501", "ready I")

	f.exec(admin, "ALTER USER ann SUPERUSER")
	w.query("SET ROLE chronos; " + pushQuery).skipTo("[3]")
	f.exec(admin, "ALTER USER ann NOSUPERUSER")
	w.expect("ERROR 42501", "ready I")
	w.query("SELECT current_user").expect("RowDescription", "[ann]", "SELECT 1", "ready I")

	f.exec(admin, "ALTER USER ann NOLOGIN; ALTER USER ann LOGIN")
	w.expect("FATAL 57P01", "closed")
	w = f.login(asAnn)
	f.exec(admin, "DROP USER ann")
	w.expect("FATAL 57P01", "closed")
}
