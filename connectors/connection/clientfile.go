package connection

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"github.com/chronos-sql/chronos/planner/plan"
)

// The keys that pack several properties into one value.
const (
	jaasKey     = "SASL_JAAS_CONFIG"
	userInfoKey = "BASIC_AUTH_USER_INFO"
)

// ClientFile is what a Kafka client's properties file says. The operator wrote it, so it may hold secrets and name any file.
type ClientFile struct {
	// Registry has no properties if the file names none.
	Kafka, Registry Settings
}

var (
	registryPrefix = regexp.MustCompile(`^(KSQL_)?SCHEMA_REGISTRY_`)
	registryKey    = regexp.MustCompile(`^(BASIC|BEARER)_AUTH_`)
	// variable is how Kafka's EnvVarConfigProvider is used.
	variable = regexp.MustCompile(`\$\{env:(\w+)\}`)
	// plausibleKey keeps a stray line, which may be part of a secret, out of errors.
	plausibleKey = regexp.MustCompile(`^[a-z][a-z0-9_-]*(\.[a-zA-Z0-9_-]+)+$|^(retries|listeners|debug)$`)

	// inertKeys name the classes that a Java client needs for what is built in here, and the timeout of a group that no query joins.
	inertKeys = map[string]*regexp.Regexp{
		"SESSION_TIMEOUT_MS":                regexp.MustCompile(`^\d+$`),
		"CONFIG_PROVIDERS":                  regexp.MustCompile(`^env$`),
		"CONFIG_PROVIDERS_ENV_CLASS":        regexp.MustCompile(`\.EnvVarConfigProvider$`),
		"SASL_LOGIN_CALLBACK_HANDLER_CLASS": regexp.MustCompile(`^org\.apache\.kafka\..*\.OAuthBearerLoginCallbackHandler$`),
	}
)

// ParseClientFile reads a properties file. Brokers and registryURL, if given, take the place of the file's.
func ParseClientFile(text []byte, brokers []string, registryURL string) (ClientFile, error) {
	given, err := readClientFile(text)
	if err != nil {
		return ClientFile{}, err
	}
	kafka, kafkaErr := operatorSettings(plan.KafkaConnection, given, BootstrapServers, strings.Join(brokers, ","))
	registry, registryErr := operatorSettings(plan.RegistryConnection, given, URL, registryURL)
	return ClientFile{Kafka: kafka, Registry: registry}, cmp.Or(kafkaErr, registryErr)
}

// operatorSettings checks the file's properties of one kind, with an address from the command line if there is one.
func operatorSettings(kind plan.ConnectionKind, given map[plan.ConnectionKind][]Given, addressProperty, address string) (s Settings, err error) {
	if len(given[kind]) == 0 {
		return s, nil
	}
	s = Settings{Connection: plan.Connection{Name: plan.DefaultConnection, Kind: kind}, Secrets: Unconfined()}
	if s.Properties, err = collect(kind, given[kind]); err != nil {
		return s, err
	}
	if address != "" {
		s.Properties[addressProperty] = plan.Setting{Text: address}
	}
	if err := s.validate(); err != nil {
		return s, err
	}
	return s, s.Check()
}

func readClientFile(text []byte) (map[plan.ConnectionKind][]Given, error) {
	file, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, invalid("it is not a properties file")
	}
	given := map[plan.ConnectionKind][]Given{}
	var unsupported []string
	for _, key := range file.Keys() {
		value, err := expandVariables(strings.TrimSpace(file.GetString(key, "")))
		if err != nil {
			return nil, fmt.Errorf("in %.80s: %w", key, err)
		}
		kind, name := plan.KafkaConnection, spelling(key)
		if registryPrefix.MatchString(name) || registryKey.MatchString(name) {
			kind, name = plan.RegistryConnection, registryPrefix.ReplaceAllString(name, "")
		}
		_, known := findProperty(kind, name)
		switch inert := inertKeys[name]; {
		case inert != nil && inert.MatchString(value):
		case name == jaasKey:
			login, err := parseJAAS(value)
			if err != nil {
				return nil, err
			}
			given[kind] = append(given[kind], login...)
		case name == userInfoKey:
			user, password, _ := strings.Cut(value, ":")
			given[kind] = append(given[kind], written(Username, user), written(Password, password))
		case known && name != SchemaRegistry:
			given[kind] = append(given[kind], written(name, value))
		case plausibleKey.MatchString(key):
			unsupported = append(unsupported, key)
		default:
			unsupported = append(unsupported, "a line that is not key=value")
		}
	}
	if len(unsupported) > 0 {
		return nil, invalid("these properties are not supported: %s", strings.Join(slices.Compact(unsupported), ", ")).
			WithHint("Keep only those that say how to reach Kafka and the Schema Registry, and how to log in.")
	}
	return given, nil
}

func written(name, value string) Given { return Given{Name: name, Setting: plan.Setting{Text: value}} }

func expandVariables(text string) (_ string, err error) {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		value, failure := Unconfined().readVariable(variable.FindStringSubmatch(reference)[1])
		if failure != nil {
			err = errors.Join(err, failure)
		}
		return string(value)
	}), err
}

const jaasOption = `\s+([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`

var (
	jaasEntry   = regexp.MustCompile(`^([\w.]+)\s+(?i:required|requisite|sufficient|optional)((?:` + jaasOption + `)*)\s*;?$`)
	jaasOptions = regexp.MustCompile(jaasOption)
	jaasModule  = regexp.MustCompile(`\.(Plain|Scram|OAuthBearer)LoginModule$`)
	jaasEscape  = regexp.MustCompile(`\\(.)`)
	jaasNames   = map[string]string{
		"username": Username, "password": Password, "clientId": oauthClientID, "clientSecret": oauthClientSecret, "scope": oauthScope,
	}
)

// parseJAAS returns the properties in the configuration of a Java login module.
func parseJAAS(text string) (login []Given, err error) {
	entry := jaasEntry.FindStringSubmatch(text)
	if entry == nil {
		return nil, invalid("sasl.jaas.config is malformed").
			WithHint(`Write the class of one login module, and then: required username="…" password="…";`)
	}
	if !jaasModule.MatchString(entry[1]) {
		return nil, invalid("the login module %.120s in sasl.jaas.config is not supported", entry[1])
	}
	var extensions []string
	for _, option := range jaasOptions.FindAllStringSubmatch(entry[2], -1) {
		name, value := option[1], jaasEscape.ReplaceAllString(cmp.Or(option[2:]...), "$1")
		if extension, is := strings.CutPrefix(name, "extension_"); is {
			extensions = append(extensions, extension+"="+value)
		} else if own, known := jaasNames[name]; known {
			login = append(login, written(own, value))
		} else {
			return nil, invalid("the option %.80s in sasl.jaas.config is not supported", name)
		}
	}
	if len(extensions) > 0 {
		login = append(login, written(oauthExtensions, strings.Join(extensions, ",")))
	}
	return login, nil
}
