package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	defaultRollBytes    = 64 << 20
	defaultRollInterval = types.Minute
)

func fileSourceOptions(w *properties) *plan.FileOptions {
	o := fileOptions(w, "data/*.jsonl", false)
	if follow, given := w.take("FOLLOW"); given {
		if err := textform.SetBool(&o.Follow, follow.Value); err != nil {
			w.fail(w.invalid(follow, "%v", err))
		}
	}
	// Each of these is true of a reader that goes by a file's first bytes.
	choice(w, "COMPRESSION", "auto", plan.Gzip, plan.Zstd)
	return o
}

func fileSinkOptions(r *plan.Relation, w *properties) *plan.FileOptions {
	o := fileOptions(w, "folder", true)
	if column, given := w.take("PARTITION_BY"); given {
		o.PartitionBy = w.column(r, column.Value, column.ValuePos).Text
	}
	if compression := choice(w, "COMPRESSION", "none", plan.Gzip, plan.Zstd); compression != "none" {
		o.Compression = compression
	}
	o.RollBytes, _ = w.positive("ROLL_SIZE", ParseSize, defaultRollBytes)
	o.RollInterval, _ = w.positive("ROLL_INTERVAL", ParseDuration, defaultRollInterval)
	return o
}

func fileOptions(w *properties, example string, writing bool) *plan.FileOptions {
	o := &plan.FileOptions{Path: w.required("PATH", example).Value}
	o.Format = cmp.Or(choice(w, "FORMAT", plan.JSON, plan.CSV), plan.FormatOfFile(o.Path))
	if o.Format == "" && slices.ContainsFunc(textform.All, func(option textform.Option) bool { return option.Cells && w.has(option.Name) }) {
		o.Format = plan.CSV
	}
	o.ByExtension, o.Format = o.Format == "" && !writing, cmp.Or(o.Format, plan.JSON)
	o.Layout.CSV = o.Format == plan.CSV
	// Empty text is what NULL stands for anyway, though no other property may be empty.
	w.unread = slices.DeleteFunc(w.unread, func(p ast.Property) bool {
		return o.Layout.CSV && p.Value == "" && strings.EqualFold(p.Name.Text, "NULL")
	})
	given := map[string]ast.Property{}
	for _, option := range textform.All {
		if option.Reading && writing || option.Cells && !o.Layout.CSV && !w.has(option.Name) {
			continue
		}
		p, said := w.take(option.Name)
		if given[option.Name] = p; !said {
			continue
		}
		if option.Cells && !o.Layout.CSV {
			w.fail(w.invalid(p, "is only for FORMAT='CSV'"))
		} else if err := option.Set(&o.Layout, p.Value); err != nil {
			w.fail(w.invalid(p, "%v", err))
		}
	}
	if name, problem := o.Layout.Conflict(writing); problem != nil {
		w.fail(w.invalid(ast.Property{Name: ast.Name{Text: name}, ValuePos: cmp.Or(given[name].ValuePos, w.pos)}, "%v", problem))
	}
	return o
}
