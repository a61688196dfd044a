package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// account is what a query should have read and set aside.
type account struct {
	in      int
	rejects []reject
	// direct is true if it reads the input itself. Otherwise the positions of its rejects are not known.
	direct bool
}

// inputAccount returns the account of a query that only reads the input.
func (r *run) inputAccount() account {
	ref := r.reference
	return account{len(ref.accepted) + len(ref.undecodable), ref.undecodable, true}
}

// firstAccount returns the account of a query that has the workload's first aggregate.
func (r *run) firstAccount() account {
	if r.relays {
		return account{in: len(r.reference.accepted), rejects: r.reference.refused}
	}
	a := r.inputAccount()
	a.rejects = slices.Concat(a.rejects, r.reference.refused)
	return a
}

// lastAccount returns the account of a query that gives the workload's result.
func (r *run) lastAccount() account {
	if r.link == "" {
		return r.firstAccount()
	}
	return account{in: len(shown(r.reference.first.changes, false))}
}

func (r *run) checkRejects(queryName string, want account) {
	surplus := map[reject]int{}
	add := func(each reject, n int) {
		if !want.direct {
			each = reject{reason: each.reason}
		}
		surplus[each] += n
	}
	for _, found := range r.query(fmt.Sprintf(`SELECT "partition", "position", reason FROM chronos.rejects WHERE query = '%s'`, queryName)) {
		partition, err := strconv.Atoi(strings.TrimSuffix(found["partition"].text, fileSuffix))
		if err != nil {
			r.fail("%s set aside a row that is no record: %v", queryName, found)
		}
		position := int(found["position"].number)
		if r.source == files {
			position-- // Lines count from 1.
		}
		add(reject{partition, position, found["reason"].text}, 1)
	}
	for _, each := range want.rejects {
		add(each, -1)
	}
	if maps.DeleteFunc(surplus, func(_ reject, n int) bool { return n == 0 }); len(surplus) > 0 {
		r.fail("the rejects of %s have too many or too few of %.300s", queryName, fmt.Sprintf("%+v", surplus))
	}
}

// uncounted stands for a number of rows that no view shows.
const uncounted = -1

// checkAccount checks a persistent query's rejects, and its row in chronos.queries.
func (r *run) checkAccount(queryName string, a account, out int) {
	r.checkRejects(queryName, a)
	got := r.query(fmt.Sprintf("SELECT * FROM chronos.queries WHERE name = '%s'", queryName))[0]
	want := row{"state": text("running"), "error": {}, "rows_in": number(a.in), "rows_rejected": number(len(a.rejects)), "rows_out": number(out)}
	if out == uncounted {
		delete(want, "rows_out")
	}
	if r.source == files && a.direct {
		want["state"] = text("finished")
	}
	if columns := slices.Sorted(maps.Keys(want)); got.show(columns) != want.show(columns) {
		r.fail("chronos.queries, of %s:\n   got %s\n  want %s", queryName, got.show(columns), want.show(columns))
	}
}
