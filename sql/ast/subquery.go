package ast

// Subquery is a query within an expression. It can name the columns of the queries around it.
type Subquery struct {
	At
	Kind  SubqueryKind
	Query *Select
}

// SubqueryKind is what is made of a subquery's rows.
type SubqueryKind uint8

// The kinds of subquery. AnyRow and AllRows stand only as the last argument of an Operator, which IN is too.
const (
	OneValue SubqueryKind = iota // (SELECT …)
	Exists                       // EXISTS (SELECT …)
	ArrayOf                      // ARRAY (SELECT …)
	AnyRow                       // ANY (SELECT …)
	AllRows                      // ALL (SELECT …)
)

// SetOperator combines the rows of queries.
type SetOperator uint8

// The set operators.
const (
	Union SetOperator = iota
	Intersect
	Except
)

// String returns the operator's keyword.
func (o SetOperator) String() string { return [...]string{"UNION", "INTERSECT", "EXCEPT"}[o] }
