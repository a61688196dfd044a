package registry

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"golang.org/x/time/rate"

	"github.com/chronos-sql/chronos/connectors"
)

func newFake(t *testing.T, options ...srfake.Option) *srfake.Registry {
	fake := srfake.New(options...)
	t.Cleanup(fake.Close)
	return fake
}

func newClient(t *testing.T, options Options) *Client {
	c, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// patient is a watcher that waits only on its wake, so that a lost one hangs a test.
type patient struct {
	*Watcher
	woken chan struct{}
}

func newPatient(c *Client) *patient {
	p := &patient{woken: make(chan struct{}, 1)}
	p.Watcher = c.Watch(func() {
		select {
		case p.woken <- struct{}{}:
		default:
		}
	})
	return p
}

// await returns an answer or, if outages count, the first of those.
func (p *patient) await(id int32, outages bool) (*Schema, error) {
	for ; ; <-p.woken {
		schema, err := p.Schema(id)
		if pending, waits := errors.AsType[*Pending](err); !waits {
			return schema, err
		} else if outages && pending.Outage != nil {
			return nil, pending.Outage
		}
	}
}

func TestReferencesComeBeforeTheirUsers(t *testing.T) {
	fake := newFake(t)
	to := func(subjects ...string) (list []sr.SchemaReference) {
		for _, s := range subjects {
			list = append(list, sr.SchemaReference{Name: s + ".proto", Subject: s, Version: 1})
		}
		return list
	}
	fake.SeedSchema("a", 1, 1, sr.Schema{Type: Protobuf, Schema: "A"})
	fake.SeedSchema("b", 1, 2, sr.Schema{Type: Protobuf, Schema: "B", References: to("a")})
	fake.SeedSchema("c", 1, 3, sr.Schema{Type: Protobuf, Schema: "C", References: to("b", "a")})
	c := newClient(t, Options{URL: fake.URL()})
	got, err := c.Latest(t.Context(), "c")
	if err != nil || got.ID != 3 || !slices.Equal(got.References, []Reference{{"a.proto", "A"}, {"b.proto", "B"}}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := c.Latest(t.Context(), "none"); got != nil || err != nil {
		t.Errorf("got %+v, %v for a missing subject", got, err)
	}
}

func TestFailuresAreOutagesUntilTheyPass(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests, http.StatusBadGateway} {
		fake := newFake(t)
		fake.SeedSchema("s", 1, 1, sr.Schema{Schema: `"int"`})
		fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(status)
			fmt.Fprint(w, "{}")
			return true
		})
		p := newPatient(newClient(t, Options{URL: fake.URL()}))
		if _, err := p.await(1, true); !connectors.IsOutage(err) {
			t.Errorf("status %d: got %v", status, err)
		}
		fake.ClearInterceptors()
		if _, err := p.await(1, false); err != nil {
			t.Errorf("after status %d: %v", status, err)
		}
	}
}

func TestUnknownIDsAreAskedForOnceForEachDelivery(t *testing.T) {
	fake := newFake(t)
	var requests atomic.Int32
	fake.Intercept(func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	p := newPatient(newClient(t, Options{URL: fake.URL()}))
	for range 100 {
		if _, err := p.await(7, true); err == nil || connectors.IsOutage(err) {
			t.Fatalf("got %v", err)
		}
	}
	if n := requests.Load(); n != 1 {
		t.Errorf("sent %d requests", n)
	}
	fake.SeedSchema("s", 1, 7, sr.Schema{Schema: `"int"`})
	p.Received = time.Now()
	if _, err := p.await(7, true); err != nil {
		t.Errorf("a later record's id is still unknown: %v", err)
	}
}

func TestGarbageIDsAreForgotten(t *testing.T) {
	c := newClient(t, Options{URL: newFake(t).URL()})
	c.limiter.SetLimit(rate.Inf)
	p := newPatient(c)
	for id := range int32(maxLookups + 1) {
		if _, err := p.await(id, true); err == nil || connectors.IsOutage(err) {
			t.Fatalf("got %v", err)
		}
	}
	if len(c.lookups) > maxLookups {
		t.Errorf("%d ids are remembered", len(c.lookups))
	}
}

func TestCredentialsAndTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(newFake(t, srfake.WithAuth("Basic bWU6c2VjcmV0")).Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(server.Certificate())
	as := func(user string) string { return strings.Replace(server.URL, "//", "//"+user+"@", 1) }
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{URL: as("me:secret"), TLS: trusting}, "<nil>"},
		{Options{URL: as("me"), Password: "secret", TLS: trusting}, "<nil>"},
		{Options{URL: as("you:secret"), TLS: trusting}, "answers 40"},
		{Options{URL: as("me:secret")}, "certificate"},
	} {
		_, err := newClient(t, c.options).Register(t.Context(), "s", Avro, `"int"`)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s", c.options.URL, got)
		}
	}
	for _, url := range []string{"me:secret@host", "http://me:12/secret@host", "http://me:secret%@host"} {
		if _, err := New(Options{URL: url}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
