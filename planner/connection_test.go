package planner

import "github.com/chronos-sql/chronos/planner/plan"

func (catalog) Connections() []*plan.Connection { return nil }
