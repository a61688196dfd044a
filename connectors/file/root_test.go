package file

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, what string, err error, code sqlerr.Code) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		t.Errorf("%s: got %v, want SQLSTATE %s", what, err, code)
	}
}

// tree returns a new folder that holds the given files.
func tree(t testing.TB, files map[string]string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), folderMode))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), fileMode))
	}
	return dir
}

func TestRootConfinesPaths(t *testing.T) {
	top := tree(t, map[string]string{"root/in/a": "", "root/data/private": "", "root2/b": ""})
	dir := filepath.Join(top, "root")
	for link, target := range map[string]string{"out": "../root2", "alias": filepath.Join(dir, "in"), "state": "data"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	root, err := Within(dir)
	must(t, err)
	root = root.Excluding(filepath.Join(dir, "data"))

	for path, want := range map[string]string{
		"in/*.jsonl": "in/*.jsonl", "in/../new/x": "new/x", dir + "/in/a": "in/a", "alias/a": "alias/a", "data2": "data2", ".": "",
	} {
		if got, err := root.Resolve(path); err != nil || got != filepath.Join(dir, want) {
			t.Errorf("%s = %s, %v; want %s", path, got, err, want)
		}
	}
	for _, path := range []string{"..", "../root2/b", top + "/root2", "out/b", "out/new/*", "data", "data/new", "state/private"} {
		_, err := root.Resolve(path)
		wantCode(t, path, err, sqlerr.InsufficientPrivilege)
	}
	_, err = Root{}.Resolve("in/a")
	wantCode(t, "the zero root", err, sqlerr.InsufficientPrivilege)
	_, err = Anywhere().Excluding(top + "/planned").Resolve(top + "/planned/x")
	wantCode(t, "a data directory yet to be made", err, sqlerr.InsufficientPrivilege)
	_, err = Within(top + "/missing")
	wantCode(t, "a missing root", err, sqlerr.UndefinedFile)

	for pattern, code := range map[string]sqlerr.Code{"d*/private": sqlerr.UndefinedFile, "o*/b": sqlerr.InsufficientPrivilege} {
		s, err := NewSource(relation(plan.FileOptions{Path: pattern, Format: plan.JSON}), root, true)
		must(t, err)
		_, err = s.Partitions(t.Context())
		wantCode(t, pattern, err, code)
	}
}

func TestLinksMadeAfterTheCheckLeadNowhere(t *testing.T) {
	top := tree(t, map[string]string{"root/keep": "", "outside/a": "{}"})
	root, err := Within(top + "/root")
	must(t, err)
	r := relation(plan.FileOptions{Path: "later", Format: plan.JSON})
	sink, err := NewSink(r, "w", root)
	must(t, err)
	must(t, os.Symlink("../outside", top+"/root/later"))

	_, err = sink.Recover(t.Context())
	wantCode(t, "writing", err, sqlerr.InsufficientPrivilege)
	_, err = root.openFile(top + "/root/later/a")
	wantCode(t, "reading", err, sqlerr.InsufficientPrivilege)
}

// A link that points at nothing yet cannot be followed by the check, and the data directory may be inside the root.
func TestLinksDoNotLeadIntoTheDataDirectory(t *testing.T) {
	top := tree(t, map[string]string{"data/pgpass": "secret", "in/a": "{}"})
	root, err := Within(top)
	must(t, err)
	root = root.Excluding(top + "/data")
	must(t, os.Symlink("data/new", top+"/dangling"))
	must(t, os.Symlink("../data/pgpass", top+"/in/b"))

	for _, path := range []string{"/dangling", "/dangling/below"} {
		_, err = root.openFolder(top + path)
		wantCode(t, path, err, sqlerr.InsufficientPrivilege)
	}
	if _, err := os.Stat(top + "/data/new"); err == nil {
		t.Error("a folder was made in the data directory")
	}
	_, err = root.openFile(top + "/in/b")
	wantCode(t, "a link to a file", err, sqlerr.InsufficientPrivilege)

	checked, err := root.admit(top + "/in")
	must(t, err)
	must(t, os.Rename(top+"/in", top+"/old"))
	must(t, os.Symlink("data", top+"/in"))
	_, err = root.enter(checked, false)
	wantCode(t, "a folder that became a link just after the check", err, sqlerr.InsufficientPrivilege)
}
