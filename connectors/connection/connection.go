// Package connection says how to reach Kafka, PostgreSQL and a Schema Registry, and how to log in to them.
//
// Define checks what a user wrote without reading any secret, and the result holds only references
// to them. Settings joins it to the Secrets that the operator allows, and reads a secret each time
// that it is needed, so a file that is replaced takes effect at the next login.
//
// Everything is safe for concurrent use. No error holds a secret.
package connection

import (
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Settings is a connection with the means to read its secrets. The zero value has no properties.
type Settings struct {
	plan.Connection
	Secrets Secrets
}

// Unsecured returns the settings of a Kafka cluster that needs neither TLS nor a login.
func Unsecured(brokers []string) Settings {
	return Settings{Connection: plan.Connection{
		Name: plan.DefaultConnection, Kind: plan.KafkaConnection, Properties: map[string]plan.Setting{BootstrapServers: {Text: strings.Join(brokers, ",")}},
	}}
}

// Has reports whether a property is given.
func (s Settings) Has(property string) bool {
	_, given := s.Properties[property]
	return given
}

// Value returns a property that is always written out, or "".
func (s Settings) Value(property string) string { return s.Properties[property].Text }

// Read returns a property's present value, or "", without the line break that ends a file.
func (s Settings) Read(property string) (string, error) {
	value, err := s.bytes(property)
	return strings.TrimRight(string(value), "\r\n"), err
}

// Login returns the present user name and password.
func (s Settings) Login() (user, password string, err error) {
	if user, err = s.Read(Username); err == nil {
		password, err = s.Read(Password)
	}
	return user, password, err
}

func (s Settings) bytes(property string) ([]byte, error) {
	value, err := s.Secrets.read(s.Properties[property])
	if err != nil {
		worded := *err
		worded.Message = fmt.Sprintf("cannot read %s: %s", s.describe(property), err.Message)
		return nil, &worded
	}
	return value, nil
}

// Check reads every secret, and fails if one is missing or of no use.
func (s Settings) Check() error {
	for _, p := range propertiesOf[s.Kind] {
		if _, err := s.bytes(p.name); err != nil {
			return err
		}
	}
	_, err := s.TLS()
	return err
}

func (s Settings) describe(property string) string {
	return fmt.Sprintf("%s of connection %q", property, s.Name)
}

func (s Settings) errUnusable(property, problem string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s %s", s.describe(property), fmt.Sprintf(problem, args...))
}

// listenerName is as in PLAINTEXT://host:9092. Kafka's own clients ignore it too.
var listenerName = regexp.MustCompile(`\w+://`)

// Brokers returns the addresses of a Kafka cluster's first brokers.
func (s Settings) Brokers() []string {
	addresses := listenerName.ReplaceAllString(s.Value(BootstrapServers), "")
	return strings.FieldsFunc(addresses, func(r rune) bool { return r == ',' || r == ' ' })
}

// UsesTLS reports whether a Kafka cluster is reached over TLS.
func (s Settings) UsesTLS() bool {
	if s.Has(SecurityProtocol) {
		return strings.HasSuffix(s.Value(SecurityProtocol), "SSL")
	}
	return s.firstOf(tlsProperties) != ""
}

// Mechanism returns the name of the SASL mechanism by which to log in to Kafka, or "".
func (s Settings) Mechanism() string {
	switch {
	case s.Has(SASLMechanism):
		return s.Value(SASLMechanism)
	case s.firstOf(tokenProperties) != "":
		return OAuthBearer
	case s.firstOf(loginProperties) != "":
		return Plain
	}
	return ""
}

// CheckExposure refuses to send a password or token to a broker on another machine in the clear, unless told to.
func (s Settings) CheckExposure(broker string) error {
	mechanism := s.Mechanism()
	if mechanism != Plain && mechanism != OAuthBearer || s.UsesTLS() || s.Has(SecurityProtocol) || isLoopback(broker) {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "SASL %s without TLS would send the credentials to %s unencrypted", mechanism, broker).
		WithHint("Set %s='SASL_SSL' or, to accept that, 'SASL_PLAINTEXT'.", SecurityProtocol)
}

func isLoopback(address string) bool {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.EqualFold(address, "localhost") || net.ParseIP(address).IsLoopback()
}

// firstOf returns the name of the first of some properties that is given, or "".
func (s Settings) firstOf(group []property) string {
	for _, p := range group {
		if s.Has(p.name) && !p.inert {
			return p.name
		}
	}
	return ""
}
