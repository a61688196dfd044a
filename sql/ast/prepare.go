package ast

// Prepare names a statement for Execute. Parameters that Types leaves out take theirs from their use.
type Prepare struct {
	statement
	Name      Name
	Types     []Type
	Statement Statement
}

// Execute runs a prepared statement.
type Execute struct {
	statement
	Name Name
	Args []Expr
}

// Forget is a statement by which a pool drops things that no session here can have, such as UNLISTEN.
type Forget struct {
	statement
	// Tag is the command's tag.
	Tag string
}
