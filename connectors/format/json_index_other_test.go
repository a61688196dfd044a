//go:build !amd64

package format

func eachPacking(check func()) { check() }
