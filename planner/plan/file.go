package plan

import (
	"path"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
)

// FileOptions describes files to read, or a folder to write.
type FileOptions struct {
	// Path is a pattern for a source and a folder for a sink.
	Path   string
	Format Format
	// ByExtension is true if Format is only for the files whose names do not show theirs.
	ByExtension bool             `json:",omitempty"`
	Layout      textform.Options `json:",omitzero"`
	// Follow is true of a source that waits for more lines and more files.
	Follow bool `json:",omitempty"`
	// Compression is a sink's: Gzip, Zstd or empty. A source goes by each file's first bytes.
	Compression Compression `json:",omitempty"`
	// PartitionBy names the column whose value picks a sink's subfolder.
	PartitionBy string `json:",omitempty"`
	// A sink writes a file once RollBytes of rows wait, or the oldest has waited RollInterval microseconds.
	RollBytes    int64 `json:",omitempty"`
	RollInterval int64 `json:",omitempty"`
}

// FormatOfFile returns the format that a name's extension stands for, inside any of compression, or "".
func FormatOfFile(name string) Format {
	switch ext := path.Ext(name); strings.ToLower(ext) {
	case ".gz", ".zst", ".zstd":
		return FormatOfFile(strings.TrimSuffix(name, ext))
	case ".csv", ".tsv":
		return CSV
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	return ""
}
