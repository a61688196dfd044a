package ast

// ConnectionProperty is one property of a connection. Its name is as written, in any case.
type ConnectionProperty struct {
	Name string
	// From is ENV or FILE if Value names where the value is, and otherwise empty.
	From, Value string
}

// CreateConnection names a way to reach another system.
type CreateConnection struct {
	statement
	Name                 Name
	Replace, IfNotExists bool
	// Kind is "kafka", "postgres" or "schema registry".
	Kind       string
	Properties []ConnectionProperty
}

// AlterConnection sets some properties of a connection, and removes others.
type AlterConnection struct {
	statement
	Name  Name
	Set   []ConnectionProperty
	Reset []string
}

// DropConnection is DROP CONNECTION.
type DropConnection struct {
	statement
	Name     Name
	IfExists bool
}

// Connections is the Listing of SHOW CONNECTIONS.
const Connections Listing = "connections"

// ShowTopics lists the topics of a Kafka connection or, with none, of the default cluster.
type ShowTopics struct {
	statement
	All, Extended bool
	Connection    Name
}

// Print shows a topic's records as they come.
type Print struct {
	statement
	// Topic keeps its case, quoted or not.
	Topic, Connection Name
	FromBeginning     bool
	// Interval is n if every nth record is shown. Limit is -1 if there is none.
	Interval, Limit int64
}
