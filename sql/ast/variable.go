package ast

// Define gives a value to a variable of the session, whose name is in lower case.
type Define struct {
	statement
	Name  Name
	Value string
}

// Undefine forgets a variable.
type Undefine struct {
	statement
	Name Name
}
