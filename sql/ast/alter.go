package ast

// AddColumns is ALTER STREAM or ALTER TABLE … ADD COLUMN.
type AddColumns struct {
	statement
	Table    bool
	Name     Name
	IfExists bool
	Columns  []AddedColumn
}

// AddedColumn is one column of an AddColumns.
type AddedColumn struct {
	ColumnDef
	IfNotExists bool
}

// CancelReplace is ALTER QUERY … CANCEL REPLACE.
type CancelReplace struct {
	statement
	Query Name
}
