package format

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chronos-sql/chronos/sql/types"
)

// The index loads whole blocks, which must stop short of memory that cannot be read.
func TestRecordsAtTheEndOfReadableMemory(t *testing.T) {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(memory) })
	if err := syscall.Mprotect(memory[page:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	d := newObjectDecoder([]types.Column{column("a", types.String), column("b", types.Int)})
	for size := range 2 * blockBytes {
		text := fmt.Sprintf(`{"a":"%s","b":%d}`, strings.Repeat("x", size), size)
		for gap := range blockBytes + 1 {
			record := memory[page-gap-len(text) : page-gap]
			if copy(record, text); canIndex && !indexes(d, record) {
				t.Fatalf("declined %s, %d bytes from the end", record, gap)
			}
			checkGroups(t, d, record, record[len(record)-1:], nil, record)
		}
	}
}
