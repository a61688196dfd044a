// Command wordcount reads lines from standard input, and prints each word with how often it occurs, in order of word.
package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/stream"
)

func main() {
	if err := run(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := stream.FromLines(stream.NewPipeline("wordcount"), in)
	words := stream.FlatMap(lines, func(line string, emit func(string)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
		return nil
	})
	byWord := stream.KeyBy(words, func(word string) string { return word })
	// The global window ends with the input. A tumbling one would count by the minute instead.
	counts, err := stream.Aggregate(byWord.Window(stream.Global()), func(n int, _ string) int { return n + 1 }, nil).Collect(ctx)
	if err != nil {
		return err
	}

	slices.SortFunc(counts, func(a, b stream.Result[string, int]) int { return cmp.Compare(a.Key, b.Key) })
	w := bufio.NewWriter(out)
	for _, count := range counts {
		fmt.Fprintln(w, count.Key, count.Value)
	}
	return w.Flush()
}
