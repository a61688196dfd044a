// Package registry is a client of Confluent's Schema Registry.
//
// A Client is safe for concurrent use. A failure that says nothing of the schema
// asked for, a refused password included, is a *connectors.Outage. No error
// holds the credentials.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/time/rate"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	requestTimeout = 10 * time.Second
	// maxReferences bounds the schemas that one refers to, directly or not.
	maxReferences = 1000
	latestVersion = -1
)

// Options says where a registry is, and how to be let in.
type Options struct {
	// URL is http:// or https://, perhaps with user:password@. Commas separate replicas.
	URL string
	// User and Password, if given, replace those in URL.
	User, Password string
	// TLS is for https. Nil trusts the system's authorities.
	TLS *tls.Config
	// Transport, if given, sends the requests, and sees to TLS and credentials itself.
	Transport http.RoundTripper
}

// Client talks to one registry. It connects when first used.
type Client struct {
	api       *sr.Client
	transport *http.Transport
	// address is the URL without its credentials.
	address string

	// ctx ends the lookups in the background.
	ctx     context.Context
	stop    context.CancelFunc
	limiter *rate.Limiter

	mu      sync.Mutex
	lookups map[int32]*lookup
}

// New checks the options, and returns a client.
func New(options Options) (*Client, error) {
	var addresses []string
	for text := range strings.SplitSeq(options.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		// An @ past the host is the end of a password that should have been escaped.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid Schema Registry URL").
				WithHint("Write http[s]://[user:password@]host:port, with punctuation in the password percent-encoded.")
		}
		if options.User == "" {
			options.User = u.User.Username()
		}
		if options.Password == "" {
			options.Password, _ = u.User.Password()
		}
		u.User = nil
		addresses = append(addresses, u.String())
	}
	c := &Client{
		transport: http.DefaultTransport.(*http.Transport).Clone(), address: strings.Join(addresses, ","),
		limiter: rate.NewLimiter(lookupsPerSecond, lookupsPerSecond), lookups: map[int32]*lookup{},
	}
	c.transport.TLSClientConfig = options.TLS.Clone()
	settings := []sr.ClientOpt{sr.URLs(addresses...), sr.UserAgent("chronos"), sr.HTTPClient(&http.Client{Transport: cmp.Or[http.RoundTripper](options.Transport, c.transport), Timeout: requestTimeout})}
	if options.User != "" {
		settings = append(settings, sr.BasicAuth(options.User, options.Password))
	}
	var err error
	c.api, err = sr.NewClient(settings...)
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c, err
}

// Close ends the client's lookups and connections.
func (c *Client) Close() {
	c.stop()
	c.transport.CloseIdleConnections()
}

// Language is what a schema is written in.
type Language = sr.SchemaType

// The languages.
const (
	Avro       = sr.TypeAvro
	Protobuf   = sr.TypeProtobuf
	JSONSchema = sr.TypeJSON
)

// Schema is a registered schema. It is shared: never change one.
type Schema struct {
	ID       int32
	Language Language
	Text     string
	// References holds all that it refers to, directly or not, each after those that it needs.
	References []Reference
}

// Reference is a schema under the name by which another knows it.
type Reference struct{ Name, Text string }

// ByID returns a schema. Its error has the code UndefinedObject only if the registry says that it has none of that id.
func (c *Client) ByID(ctx context.Context, id int32) (*Schema, error) {
	found, err := c.api.SchemaByID(ctx, int(id))
	switch {
	case hasCode(err, sr.ErrSchemaNotFound):
		return nil, sqlerr.New(sqlerr.UndefinedObject, "the Schema Registry has no schema of id %d", id)
	case err != nil:
		return nil, c.outage(err)
	}
	return c.resolve(ctx, id, found)
}

// Latest returns the newest schema of a subject, or nil if it has none.
func (c *Client) Latest(ctx context.Context, subject string) (*Schema, error) {
	found, err := c.api.SchemaByVersion(ctx, subject, latestVersion)
	switch {
	case hasCode(err, sr.ErrSubjectNotFound), hasCode(err, sr.ErrVersionNotFound):
		return nil, nil
	case err != nil:
		return nil, c.outage(err)
	}
	return c.resolve(ctx, int32(found.ID), found.Schema)
}

// Register adds a schema to a subject, unless it is there already, and returns its id.
func (c *Client) Register(ctx context.Context, subject string, language Language, text string) (int32, error) {
	const chosenByRegistry = -1
	id, err := c.api.RegisterSchema(ctx, subject, sr.Schema{Schema: text, Type: language}, chosenByRegistry, chosenByRegistry)
	if err == nil {
		return int32(id), nil
	}
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case answered && refusal.StatusCode == http.StatusConflict:
		return 0, sqlerr.New(sqlerr.DatatypeMismatch, "the columns are incompatible with the earlier schemas of subject %q", subject).
			WithDetail("The Schema Registry says: %.1000s", refusal).
			WithHint("Write to another topic, name a registered schema with VALUE_SCHEMA_ID or KEY_SCHEMA_ID, or change the subject's compatibility level.")
	case answered && refusal.StatusCode == http.StatusUnprocessableEntity:
		return 0, sqlerr.New(sqlerr.InvalidDefinition, "the Schema Registry refuses the schema for subject %q: %.1000s", subject, refusal)
	}
	return 0, c.outage(err)
}

func (c *Client) resolve(ctx context.Context, id int32, found sr.Schema) (*Schema, error) {
	if found.Schema == "" {
		return nil, c.outage(errors.New("its answer holds no schema"))
	}
	schema, seen := &Schema{ID: id, Language: found.Type, Text: found.Schema}, map[string]bool{}
	var follow func([]sr.SchemaReference) error
	follow = func(references []sr.SchemaReference) error {
		for _, reference := range references {
			if seen[reference.Name] {
				continue
			}
			if seen[reference.Name] = true; len(seen) > maxReferences {
				return sqlerr.New(sqlerr.LimitExceeded, "schema %d refers to more than %d others", id, maxReferences)
			}
			// Old records outlive the soft deletion of their schemas.
			target, err := c.api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
			if hasCode(err, sr.ErrSubjectNotFound) || hasCode(err, sr.ErrVersionNotFound) {
				return sqlerr.New(sqlerr.InvalidDefinition, "schema %d refers to version %d of subject %q, which the Schema Registry lacks",
					id, reference.Version, reference.Subject)
			} else if err != nil {
				return c.outage(err)
			}
			if err := follow(target.References); err != nil {
				return err
			}
			schema.References = append(schema.References, Reference{Name: reference.Name, Text: target.Schema.Schema})
		}
		return nil
	}
	if err := follow(found.References); err != nil {
		return nil, err
	}
	return schema, nil
}

// DeleteSubject hides a subject, if it is there. Its schemas can still be found by id.
func (c *Client) DeleteSubject(ctx context.Context, subject string) error {
	_, err := c.api.DeleteSubject(ctx, subject, sr.SoftDelete)
	if err == nil || hasCode(err, sr.ErrSubjectNotFound) || hasCode(err, sr.ErrSubjectSoftDeleted) {
		return nil
	}
	return c.outage(err)
}

// hasCode goes by the registry's own code, since a proxy or a wrong path can give any HTTP status.
func hasCode(err error, code *sr.Error) bool {
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	return answered && refusal.ErrorCode == code.Code
}

func (c *Client) outage(cause error) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	err := sqlerr.New(sqlerr.ConnectionFailure, "no answer from the Schema Registry at %s: %v", c.address, cause).
		WithHint("Check that it is running, and its URL and certificate.")
	if refusal, answered := errors.AsType[*sr.ResponseError](cause); answered {
		err = sqlerr.New(sqlerr.ConnectionFailure, "the Schema Registry at %s answers %d %s: %.200q",
			c.address, refusal.StatusCode, http.StatusText(refusal.StatusCode), refusal)
		if refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden {
			err = err.WithHint("Check the registry's user and password, and their permissions.")
		}
	}
	return &connectors.Outage{Err: err}
}
