package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

// place is where backups are kept.
type place struct {
	// bucket is nil if the place is a folder that does not exist.
	bucket *blob.Bucket
	// folder is set if the place is on a file system, where fileblob syncs nothing.
	folder string
}

// Redact returns a URL without the parts that can hold a secret: its user, password and parameters.
func Redact(url string) string {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok {
		scheme, rest = "", url
	} else {
		scheme += "://"
	}
	// A password can hold any byte, so this does not rely on the URL being well formed.
	parameters := strings.IndexAny(rest, "?#")
	if parameters < 0 {
		parameters = len(rest)
	}
	switch user := strings.LastIndexByte(rest, '@'); {
	case user < 0 || strings.HasPrefix(rest, "/"):
		return scheme + rest[:parameters]
	case user < parameters:
		return scheme + rest[user+1:parameters]
	}
	return scheme + "…"
}

// visit opens a place for use, and words any error as a failure to do the action there.
func visit(ctx context.Context, address, action string, create bool, use func(*place) error) error {
	p, err := openPlace(ctx, address, create)
	if err == nil {
		err = use(p)
		if p.bucket != nil {
			err = errors.Join(err, p.bucket.Close())
		}
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, worded := errors.AsType[*sqlerr.Error](err); !worded {
		err = sqlerr.New(sqlerr.IOError, "%v", err)
	}
	return fmt.Errorf("cannot %s %s: %w", action, Redact(address), err)
}

func openPlace(ctx context.Context, address string, create bool) (*place, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
	case u.User != nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the URL must not hold a user or password").
			WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment.")
	case u.Scheme == "s3" && u.Host != "":
		return openS3(ctx, u)
	case u.Scheme == "file" && u.Path != "" && (u.Host == "" || u.Host == ".") && !strings.ContainsAny(address, "?#"):
		return openFolder(filepath.Clean(u.Host+u.Path), create)
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "that is not the URL of a folder or an S3 bucket").
		WithHint("Write file:///absolute/folder, file://./relative/folder or s3://bucket/prefix.")
}

func openFolder(folder string, create bool) (*place, error) {
	if create {
		if err := storage.MakeFolder(vfs.Default, folder); err != nil {
			return nil, err
		}
	}
	bucket, err := fileblob.OpenBucket(folder, &fileblob.Options{DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	if !create && errors.Is(err, fs.ErrNotExist) {
		return &place{}, nil
	}
	return &place{bucket, folder}, err
}

// metadataSwitch turns off the AWS SDK's look-up of keys at the instance metadata address.
const metadataSwitch = "AWS_EC2_METADATA_DISABLED"

func openS3(ctx context.Context, u *url.URL) (*place, error) {
	// The environment is the only way that s3blob has to this setting.
	if !strings.EqualFold(os.Getenv(metadataSwitch), "false") {
		if err := os.Setenv(metadataSwitch, "true"); err != nil {
			return nil, err
		}
	}
	// Backups have checksums of their own, and the SDK logs each reply that has none.
	u.RawQuery += "&response_checksum_validation=when_required"
	bucket, err := new(s3blob.URLOpener).OpenBucketURL(ctx, u)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s", strings.TrimPrefix(err.Error(), "open bucket "+u.String()+": "))
	}
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		bucket = blob.PrefixedBucket(bucket, prefix+"/")
	}
	return &place{bucket: bucket}, nil
}

// keys returns the names of the objects and folders directly under a prefix, in order.
func (p *place) keys(ctx context.Context, prefix string) (keys []string, err error) {
	if p.bucket == nil {
		return nil, nil
	}
	if p.folder != "" {
		// The bucket would look at every file below, and fail on one that a backup under way has just renamed.
		entries, err := os.ReadDir(filepath.Join(p.folder, prefix))
		for _, entry := range entries {
			if keys = append(keys, prefix+entry.Name()); entry.IsDir() {
				keys[len(keys)-1] += "/"
			}
		}
		return keys, err
	}
	for objects := p.bucket.List(&blob.ListOptions{Prefix: prefix, Delimiter: "/"}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			slices.Sort(keys)
			return keys, nil
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
}

// ids returns every backup, finished or not, oldest first.
func (p *place) ids(ctx context.Context) (ids []string, err error) {
	keys, err := p.keys(ctx, "")
	for _, key := range keys {
		if id, ok := strings.CutSuffix(key, "/"); ok && idPattern.MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (p *place) finished(ctx context.Context, id string) (bool, error) {
	return p.bucket.Exists(ctx, id+"/"+manifestName)
}

// write stores what fill writes as one file of a backup, or nothing if it fails.
func (p *place) write(ctx context.Context, id, name string, fill func(io.Writer) error) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	var local *os.File
	w, err := p.bucket.NewWriter(ctx, id+"/"+name, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		// Each part of an upload is held in memory.
		BufferSize: 5 << 20, MaxConcurrency: 1,
		BeforeWrite: func(as func(any) bool) error {
			if as(&local) {
				return local.Chmod(0o600)
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	if err = fill(w); err == nil && local != nil {
		err = local.Sync()
	}
	if err != nil {
		abort()
		_ = w.Close() // It can only report the abort.
		return err
	}
	return w.Close()
}

// sync makes the names of a backup and its files durable.
func (p *place) sync(id string) error {
	if p.folder == "" {
		return nil
	}
	return errors.Join(storage.Sync(vfs.Default, filepath.Join(p.folder, id)), storage.Sync(vfs.Default, p.folder))
}

func (p *place) remove(ctx context.Context, id string) error {
	if err := p.bucket.Delete(ctx, id+"/"+manifestName); err != nil && gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	if err := p.sync(id); err != nil {
		return err
	}
	if p.folder != "" {
		return os.RemoveAll(filepath.Join(p.folder, id))
	}
	keys, err := p.keys(ctx, id+"/")
	for _, key := range keys {
		if err := p.bucket.Delete(ctx, key); err != nil {
			return err
		}
	}
	return err
}
