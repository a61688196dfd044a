package batch

import (
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// preferHugePages asks for huge pages over some of Go's heap, which is mapped in whole ones.
// It is only advice, so a kernel that has none may refuse.
func preferHugePages(start unsafe.Pointer, size uintptr) {
	from, to := uintptr(start)&^(hugePage-1), (uintptr(start)+size+hugePage-1)&^(hugePage-1)
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, from, to-from, syscall.MADV_HUGEPAGE)
}
