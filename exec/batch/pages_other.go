//go:build !linux

package batch

import "unsafe"

func preferHugePages(unsafe.Pointer, uintptr) {}
