// Package lines writes numbered records into files, all at once. It keeps no state.
package lines

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// An Encoder appends the record that has a number. It may be used by several goroutines at once.
type Encoder func(dst []byte, number int) []byte

// Write deals records out to the files 0.ext, 1.ext and so on in dir: the header, then a line for each record.
func Write(ctx context.Context, dir, ext, header string, files, records int, encode Encoder) error {
	writing, ctx := errgroup.WithContext(ctx)
	for file := range files {
		writing.Go(func() error {
			f, err := os.Create(filepath.Join(dir, fmt.Sprint(file, ".", ext)))
			if err != nil {
				return err
			}
			w := bufio.NewWriterSize(f, 1<<20)
			_, err = w.WriteString(header)
			for number := file; number < records && err == nil && ctx.Err() == nil; number += files {
				_, err = w.Write(append(encode(w.AvailableBuffer(), number), '\n'))
			}
			// Flush repeats a write's error. Without the sync, the kernel would write the file out while an engine is being timed.
			return errors.Join(ctx.Err(), w.Flush(), f.Sync(), f.Close())
		})
	}
	return writing.Wait()
}
