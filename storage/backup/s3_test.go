package backup

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// fakeS3 is one bucket, with as much of S3's protocol as a backup uses.
type fakeS3 struct {
	mu      sync.Mutex
	objects map[string][]byte
	parts   map[string][]byte
	// refused is the end of the keys that cannot be written, unless it is empty.
	refused string
}

// startS3 returns a bucket on loopback and its URL, and keeps the SDK from looking anywhere else.
func startS3(t *testing.T) (*fakeS3, string) {
	s := &fakeS3{objects: map[string][]byte{}, parts: map[string][]byte{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
		metadataSwitch: "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL,
	} {
		t.Setenv(name, value)
	}
	return s, "s3://bucket/some/prefix?region=us-east-1&use_path_style=true&endpoint=" + server.URL
}

func (s *fakeS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	fail := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
	key, query := strings.TrimPrefix(r.URL.Path, "/bucket/"), r.URL.Query()
	object, exists := s.objects[key]
	switch {
	case err != nil, !strings.Contains(r.Header.Get("Authorization"), "Credential=test/"),
		r.Method == http.MethodPut && s.refused != "" && strings.HasSuffix(key, s.refused):
		fail(http.StatusForbidden, "AccessDenied")
	case query.Has("list-type"):
		s.list(w, query.Get("prefix"))
	case query.Has("uploads"):
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case query.Has("partNumber"):
		s.parts[key+" "+query.Get("partNumber")] = body
		w.Header().Set("ETag", `"part"`)
	case r.Method == http.MethodPost:
		for n := 1; s.parts[fmt.Sprint(key, " ", n)] != nil; n++ {
			s.objects[key] = append(s.objects[key], s.parts[fmt.Sprint(key, " ", n)]...)
		}
		fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
	case r.Method == http.MethodPut:
		s.objects[key] = body
	case r.Method == http.MethodDelete:
		delete(s.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case !exists:
		fail(http.StatusNotFound, "NoSuchKey")
	default:
		http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(object))
	}
}

func (s *fakeS3) list(w io.Writer, prefix string) {
	type object struct {
		Key          string
		Size         int
		LastModified time.Time
	}
	var result struct {
		XMLName        xml.Name `xml:"ListBucketResult"`
		Contents       []object
		CommonPrefixes []struct{ Prefix string }
	}
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		rest, under := strings.CutPrefix(key, prefix)
		folder, _, nested := strings.Cut(rest, "/")
		if under && nested {
			result.CommonPrefixes = slices.Compact(append(result.CommonPrefixes, struct{ Prefix string }{prefix + folder + "/"}))
		} else if under {
			result.Contents = append(result.Contents, object{key, len(s.objects[key]), epoch})
		}
	}
	_ = xml.NewEncoder(w).Encode(result) // The client reports a cut reply.
}

func TestS3(t *testing.T) {
	s3, url := startS3(t)
	testLifeCycle(t, url)
	for key := range s3.objects {
		if !strings.HasPrefix(key, "some/prefix/") {
			t.Errorf("%s is outside the prefix", key)
		}
	}
}

func TestS3TakesLargeFilesInParts(t *testing.T) {
	s3, url := startS3(t)
	db := openDB(t, t.TempDir())
	defer db.Close()
	large := noise(17 << 20)
	set(t, db, "large", string(large))
	check(t, db.Flush())
	create(t, db, url, 0)
	if got := restoredValue(t, url, "", "large"); got != string(large) || len(s3.parts) < 2 {
		t.Errorf("restored %d bytes from %d parts", len(got), len(s3.parts))
	}
}

func TestAFailedBackupLeavesNothing(t *testing.T) {
	s3, url := startS3(t)
	s3.refused = manifestName
	db := openDB(t, t.TempDir())
	defer db.Close()
	_, err := Create(t.Context(), db, url, epoch)
	if err == nil || !strings.Contains(err.Error(), "AccessDenied") || len(s3.objects) > 0 {
		t.Errorf("got %v, and %d objects are left", err, len(s3.objects))
	}
}

func TestTheMetadataLookUpIsOffUnlessAskedFor(t *testing.T) {
	_, url := startS3(t)
	for given, want := range map[string]string{"": "true", "no": "true", "false": "false"} {
		t.Setenv(metadataSwitch, given)
		_, err := List(t.Context(), url)
		check(t, err)
		if got := os.Getenv(metadataSwitch); got != want {
			t.Errorf("%s=%q became %q, want %q", metadataSwitch, given, got, want)
		}
	}
}
