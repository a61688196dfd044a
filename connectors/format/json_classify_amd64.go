package format

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var canClassify = cpu.X86.HasAVX2

// classify fills in the classes of consecutive blocks of text, of which there is at least one.
//
//go:noescape
func classify(text unsafe.Pointer, into []classes)
