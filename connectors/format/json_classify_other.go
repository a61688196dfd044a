//go:build !amd64

package format

import "unsafe"

// canClassify is false, since without vector instructions the scanner is quicker on any layout.
const canClassify = false

func classify(unsafe.Pointer, []classes) { panic("there are no vector instructions to classify with") }
