// Package examples holds worked examples, each a folder of SQL with golden tests.
package examples

import _ "embed"

// LLMMetrics is the DDL of the llm-metrics example, which the demo runs.
//
//go:embed llm-metrics/schema.sql
var LLMMetrics string
