package engine

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func column(name string, kind types.Kind) types.Column {
	return types.Column{Name: name, Type: types.Of(kind)}
}

func textColumn(name string) types.Column { return column(name, types.String) }

func textColumns(names ...string) []types.Column {
	columns := make([]types.Column, len(names))
	for i, name := range names {
		columns[i] = textColumn(name)
	}
	return columns
}

func text(s string) types.Value { return types.StringValue(strings.ToValidUTF8(s, "\uFFFD")) }

func optionalText(s string) types.Value {
	value := text(s)
	value.Null = s == ""
	return value
}

func errorText(err error) types.Value {
	if err == nil {
		return optionalText("")
	}
	worded := sqlerr.From(err)
	if worded.Hint != "" {
		return text(worded.Message + ". " + worded.Hint)
	}
	return text(worded.Message)
}

func bigint(n int64) types.Value { return types.IntValue(types.BigInt, n) }

func timestamp(micros int64) types.Value { return types.IntValue(types.Timestamp, micros) }

func boolean(b bool) types.Value {
	if b {
		return types.IntValue(types.Bool, 1)
	}
	return types.IntValue(types.Bool, 0)
}
