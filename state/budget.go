package state

import "sync/atomic"

// Budget is the memory that all queries' operator state may take. It is safe for concurrent use.
type Budget struct {
	limit   int64
	used    atomic.Int64
	holders atomic.Int64
}

// NewBudget returns a budget of that many bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Free returns what is left, which is negative while some query has yet to spill.
func (b *Budget) Free() int64 { return b.limit - b.used.Load() }

// Account is one query's part of a budget. It is safe for concurrent use.
type Account struct {
	budget *Budget
	used   atomic.Int64
}

// Open returns an empty account. Whoever adds to it takes it all away in the end.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Add records that the query holds more memory, or less.
func (a *Account) Add(delta int64) {
	if delta == 0 {
		return
	}
	a.budget.used.Add(delta)
	switch now := a.used.Add(delta); now {
	case delta:
		a.budget.holders.Add(1)
	case 0:
		a.budget.holders.Add(-1)
	}
}

// smallAccount is what an account may always hold, so that large ones cannot starve small ones.
const smallAccount = 256 << 10

// TryAdd is Add, unless that would overdraw the budget. It reports whether it added.
func (a *Account) TryAdd(delta int64) bool {
	if a.Add(delta); delta > 0 && a.Overdrawn() {
		a.Add(-delta)
		return false
	}
	return true
}

// Overdrawn reports whether the budget is, and this account is more than a small one.
func (a *Account) Overdrawn() bool { return a.budget.Free() < 0 && a.Used() > smallAccount }

// Clear takes away all that the account holds. Nobody may be adding to it.
func (a *Account) Clear() { a.Add(-a.Used()) }

// Limit returns the size of the account's budget.
func (a *Account) Limit() int64 { return a.budget.limit }

// Used returns the memory that the query holds.
func (a *Account) Used() int64 { return a.used.Load() }

// MustSpill reports whether the budget is overdrawn and this query holds more
// than an equal share, so that small queries are not made to pay for large ones.
func (a *Account) MustSpill() bool {
	return a.budget.Free() < 0 && a.Used()*a.budget.holders.Load() > a.budget.limit
}
