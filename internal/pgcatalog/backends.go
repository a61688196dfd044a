package pgcatalog

import "github.com/chronos-sql/chronos/sql/types"

var backendFunctions = []function{
	{names: "pg_cancel_backend", params: "int4", result: "bool", body: signalBackend(false)},
	{names: "pg_terminate_backend", params: "int4", result: "bool", body: signalBackend(true)},
	// Pools call this before they lend a connection again. There are no such locks to release.
	{names: "pg_advisory_unlock_all", result: "text", body: always(text(""))},
}

func signalBackend(terminate bool) body {
	return func(c *Catalog, args []types.Value) (types.Value, error) {
		found, err := c.session.Signal(uint32(args[0].Int), terminate)
		return boolean(found), err
	}
}
