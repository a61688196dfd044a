package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/chronos-sql/chronos/storage/backup"
)

type restoreCommand struct {
	URL     string `arg:"" name:"url" help:"Where the backups are: file:///folder or s3://bucket/prefix."`
	DataDir string `default:"./chronos-data" placeholder:"DIR" help:"The data directory to make. It must be missing or empty. Default: ${default}."`
	Backup  string `placeholder:"ID" help:"The backup to restore. Default: the latest."`
	List    bool   `help:"List the backups, and restore none."`
}

func (c *restoreCommand) Help() string {
	return `Queries resume from where they were when the backup was made. One whose sink has taken rows since then stops rather than send them twice, until ALTER QUERY … ACCEPT DUPLICATES.`
}

func (c *restoreCommand) Run() error {
	if c.List {
		infos, err := backup.List(context.Background(), c.URL)
		for _, info := range infos {
			fmt.Println(describeBackup(info))
		}
		return err
	}
	info, err := backup.Restore(context.Background(), c.URL, c.Backup, c.DataDir)
	if err == nil {
		fmt.Fprintf(os.Stderr, "Restored %s into %s.\n", describeBackup(info), c.DataDir)
	}
	return err
}

func describeBackup(info backup.Info) string {
	return fmt.Sprintf("%s (%s, %.1f MiB)", info.ID, info.Time.UTC().Format(time.RFC3339), float64(info.Bytes)/(1<<20))
}
