package connection

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Given is a property as a user wrote it.
type Given struct {
	Name string
	plan.Setting
}

// Define returns a connection with some properties removed and others set, if the result makes sense.
// It refuses a secret that is written out. Its errors repeat no value, since a secret may be in the wrong place.
func Define(c plan.Connection, set []Given, reset []string) (*plan.Connection, error) {
	changed, err := collect(c.Kind, set)
	if err != nil {
		return nil, err
	}
	for _, p := range propertiesOf[c.Kind] {
		if setting, given := changed[p.name]; given && setting.From == plan.Written && p.holdsSecret(setting.Text) {
			return nil, errWrittenSecret(p.name)
		}
	}
	kept := maps.Clone(c.Properties)
	for _, name := range reset {
		p, known := findProperty(c.Kind, name)
		if !known {
			return nil, errUnknown(c.Kind, name)
		}
		delete(kept, p.name)
	}
	c.Properties = map[string]plan.Setting{}
	maps.Copy(c.Properties, kept)
	maps.Copy(c.Properties, changed)
	return &c, Settings{Connection: c}.validate()
}

var secretInText = regexp.MustCompile(`(?is)://[^@]*:.*@|password\s*=|PRIVATE KEY`)

func (p property) holdsSecret(text string) bool {
	return p.secrecy == secret || secretInText.MatchString(text)
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func errWrittenSecret(name string) error {
	return invalid("%s holds a secret, which cannot be written in a statement", name).
		WithDetail("The catalog and its backups would keep it.").
		WithHint("Give the secret by reference, as in PASSWORD=ENV('%sNAME') or PASSWORD=FILE('name').", VariablePrefix)
}

func errUnknown(kind plan.ConnectionKind, name string) error {
	err := invalid("property %.80s does not apply to a %s connection", name, kind)
	if key := spelling(name); key == jaasKey || key == userInfoKey {
		return err.WithHint("Write USERNAME='name', PASSWORD=ENV('%sNAME') in its place.", VariablePrefix)
	}
	var names []string
	for _, p := range propertiesOf[kind] {
		if !p.inert {
			names = append(names, p.name)
		}
	}
	return err.WithHint("It takes %s.", strings.Join(names, ", "))
}

// collect checks each property by itself, and files it under its own name.
func collect(kind plan.ConnectionKind, list []Given) (map[string]plan.Setting, error) {
	settings := map[string]plan.Setting{}
	for _, given := range list {
		p, known := findProperty(kind, given.Name)
		if !known {
			return nil, errUnknown(kind, given.Name)
		}
		if _, again := settings[p.name]; again {
			return nil, sqlerr.New(sqlerr.SyntaxError, "property %s is given more than once", p.name)
		}
		if given.From == plan.Written && strings.HasSuffix(spelling(given.Name), "_LOCATION") {
			given.From = plan.FromFile
		}
		var err error
		if settings[p.name], err = p.accept(given.Setting); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func (p property) accept(s plan.Setting) (plan.Setting, error) {
	switch {
	case s.From != plan.Written && p.secrecy == shown:
		return s, invalid("%s cannot come from a secret, since errors show it", p.name).WithHint("Write its value as a string.")
	case p.choices != nil:
		text := cmp.Or(p.synonyms[strings.ToLower(s.Text)], s.Text)
		at := slices.IndexFunc(p.choices, func(choice string) bool { return spelling(choice) == spelling(text) })
		if at < 0 {
			return s, invalid("%s cannot have this value", p.name).WithHint("The choices are '%s'.", strings.Join(p.choices, "', '"))
		}
		s.Text = p.choices[at]
	case s.Text == "":
		return s, invalid("%s cannot be empty", p.name)
	}
	return s, nil
}

var (
	brokerAddress = regexp.MustCompile(`^([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?$`)
	extensionList = regexp.MustCompile(`^[A-Za-z]+=[ -+\--~]+(,\s*[A-Za-z]+=[ -+\--~]+)*$`)
)

// validate checks that the properties agree with one another.
func (s Settings) validate() error {
	certificates := cmp.Or(s.needs(sslKey, sslCertificate, sslKeyPassword, sslKeystorePassword), s.needs(SSLCA, sslCAPassword))
	switch s.Kind {
	case plan.KafkaConnection:
		return cmp.Or(certificates, s.validateBrokers(), s.validateLogin(), s.validateSecurity())
	case plan.PostgresConnection:
		return cmp.Or(certificates, s.validatePostgres())
	default:
		if name := s.firstOf(tlsProperties); name != "" && strings.HasPrefix(s.Value(URL), "http://") {
			return invalid("%s needs a URL that starts with https://", name)
		}
		return cmp.Or(certificates, s.require(URL), s.validateWebAddress(URL), s.validateLogin())
	}
}

func (s Settings) require(name string) error {
	if !s.Has(name) {
		return sqlerr.New(sqlerr.InvalidDefinition, "the property %s is required", name)
	}
	return nil
}

// needs refuses any of some properties without the one that they go with.
func (s Settings) needs(needed string, names ...string) error {
	if at := slices.IndexFunc(names, s.Has); at >= 0 && !s.Has(needed) {
		return sqlerr.New(sqlerr.InvalidDefinition, "%s needs %s", names[at], needed)
	}
	return nil
}

func errConflict(a, b string) error {
	return sqlerr.New(sqlerr.InvalidDefinition, "%s cannot be given with %s", a, b)
}

func (s Settings) validateBrokers() error {
	if err := s.require(BootstrapServers); err != nil {
		return err
	}
	brokers := s.Brokers()
	if len(brokers) == 0 || slices.ContainsFunc(brokers, func(b string) bool { return !brokerAddress.MatchString(b) }) {
		return invalid("%s must be a list such as 'host1:9092,host2:9092'", BootstrapServers)
	}
	for _, broker := range brokers {
		if err := s.CheckExposure(broker); err != nil {
			return err
		}
	}
	return nil
}

func (s Settings) validateWebAddress(name string) error {
	for address := range strings.SplitSeq(s.Value(name), ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		if s.Has(name) && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil) {
			return invalid("%s must be an http:// or https:// address, with no user or password in it", name)
		}
	}
	return nil
}

func (s Settings) validateLogin() error {
	if login, bearer := s.firstOf(loginProperties), s.firstOf(tokenProperties); login != "" && bearer != "" {
		return errConflict(login, bearer)
	}
	if s.Has(token) && s.Has(oauthTokenURL) {
		return errConflict(token, oauthTokenURL)
	}
	return cmp.Or(s.needs(Password, Username), s.needs(Username, Password), s.validateWebAddress(oauthTokenURL),
		s.needs(oauthTokenURL, oauthClientID, oauthClientSecret, oauthScope),
		s.needs(oauthClientID, oauthTokenURL), s.needs(oauthClientSecret, oauthTokenURL))
}

func (s Settings) validateSecurity() error {
	protocol, mechanism := s.Value(SecurityProtocol), s.Mechanism()
	stated := SecurityProtocol + "='" + protocol + "'"
	switch sasl := strings.HasPrefix(protocol, "SASL"); {
	case !s.UsesTLS() && s.firstOf(tlsProperties) != "":
		return errConflict(s.firstOf(tlsProperties), stated)
	case protocol != "" && !sasl && mechanism != "":
		return errConflict(cmp.Or(s.firstOf(loginProperties), s.firstOf(tokenProperties), SASLMechanism), stated)
	case sasl && mechanism == "":
		return sqlerr.New(sqlerr.InvalidDefinition, "%s needs %s and %s, %s or %s", stated, Username, Password, token, oauthTokenURL)
	case mechanism == OAuthBearer && s.firstOf(tokenProperties) == "":
		return sqlerr.New(sqlerr.InvalidDefinition, "SASL %s needs %s or %s", mechanism, token, oauthTokenURL)
	case mechanism != OAuthBearer && mechanism != "" && !s.Has(Username):
		return sqlerr.New(sqlerr.InvalidDefinition, "SASL %s needs %s and %s", mechanism, Username, Password)
	case s.Has(oauthExtensions) && (mechanism != OAuthBearer || !extensionList.MatchString(s.Value(oauthExtensions))):
		return invalid("%s must be a list such as 'a=1,b=2', and goes with SASL %s", oauthExtensions, OAuthBearer)
	}
	return nil
}

func (s Settings) validatePostgres() error {
	if s.Has(URL) {
		parts := []string{Host, Port, Database, SSLMode}
		if at := slices.IndexFunc(parts, s.Has); at >= 0 {
			return errConflict(parts[at], URL)
		}
		return nil
	}
	if port, err := strconv.ParseUint(s.Value(Port), 10, 16); s.Has(Port) && (err != nil || port == 0) {
		return invalid("%s must be a whole number from 1 to 65535", Port)
	}
	return s.require(Host)
}
