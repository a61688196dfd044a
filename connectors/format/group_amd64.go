package format

import "golang.org/x/sys/cpu"

// canStep is true of a processor with AVX2, without which records are decoded one at a time.
var canStep = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// stepOverField moves the cursors of at least one row over a step's prefix and, unless that ends the record, over
// a value, whose span it stores as readColumn takes it. Where it cannot, the cursor goes to deadEnd and the span is zero.
//
//go:noescape
func stepOverField(in *group, step *stencilStep, rows int, values *[groupRows]span)

// stepOverCell is like stepOverField, for a cell and the byte after it. The span leaves out any quotes.
//
//go:noescape
func stepOverCell(in *group, step *cellStep, rows int, values *[groupRows]span)
