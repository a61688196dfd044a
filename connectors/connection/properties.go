package connection

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
)

// The properties' own names.
const (
	BootstrapServers = "BOOTSTRAP_SERVERS"
	SecurityProtocol = "SECURITY_PROTOCOL"
	SASLMechanism    = "SASL_MECHANISM"
	ClientID         = "CLIENT_ID"
	SchemaRegistry   = "SCHEMA_REGISTRY"

	URL      = "URL"
	Host     = "HOST"
	Port     = "PORT"
	Database = "DATABASE"
	SSLMode  = "SSLMODE"

	Username = "USERNAME"
	Password = "PASSWORD"

	token             = "TOKEN"
	oauthTokenURL     = "OAUTH_TOKEN_URL"
	oauthClientID     = "OAUTH_CLIENT_ID"
	oauthClientSecret = "OAUTH_CLIENT_SECRET"
	oauthScope        = "OAUTH_SCOPE"
	oauthExtensions   = "OAUTH_EXTENSIONS"

	SSLCA               = "SSL_CA"
	sslCAPassword       = "SSL_CA_PASSWORD"
	sslCertificate      = "SSL_CERTIFICATE"
	sslKey              = "SSL_KEY"
	sslKeyPassword      = "SSL_KEY_PASSWORD"
	sslKeystorePassword = "SSL_KEYSTORE_PASSWORD"
	sslVerify           = "SSL_VERIFY"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// secrecy says where a property's value may come from.
type secrecy int

const (
	// shown values appear in errors, so they cannot come from a secret.
	shown secrecy = iota
	either
	// secret values are never written in a statement, since the catalog and its backups would keep them.
	secret
)

type property struct {
	name string
	// aliases are other clients' names for it. One that ends in _LOCATION takes the name of a file.
	aliases string
	secrecy secrecy
	// choices lists the values, if there are few, and synonyms has other words for them in lower case.
	choices  []string
	synonyms map[string]string
	// inert properties are accepted where they say what is so anyway.
	inert bool
}

var (
	passwordProperty = property{name: Password, aliases: "SASL_PASSWORD", secrecy: secret}
	loginProperties  = []property{{name: Username, aliases: "USER SASL_USERNAME", secrecy: either}, passwordProperty}

	tokenProperties = []property{
		{name: token, aliases: "OAUTH_TOKEN BEARER_TOKEN BEARER_AUTH_TOKEN", secrecy: secret},
		{name: oauthTokenURL, aliases: "SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL BEARER_AUTH_ISSUER_ENDPOINT_URL"},
		{name: oauthClientID, secrecy: either, aliases: "SASL_OAUTHBEARER_CLIENT_ID SASL_OAUTHBEARER_CLIENT_CREDENTIALS_CLIENT_ID BEARER_AUTH_CLIENT_ID"},
		{name: oauthClientSecret, secrecy: secret,
			aliases: "SASL_OAUTHBEARER_CLIENT_SECRET SASL_OAUTHBEARER_CLIENT_CREDENTIALS_CLIENT_SECRET BEARER_AUTH_CLIENT_SECRET"},
		{name: oauthScope, aliases: "SASL_OAUTHBEARER_SCOPE BEARER_AUTH_SCOPE"},
	}

	storeTypes            = []string{"PEM", "JKS", "PKCS12"}
	certificateProperties = []property{
		{name: SSLCA, secrecy: either, aliases: "SSL_CA_PEM SSL_CA_LOCATION SSL_TRUSTSTORE_CERTIFICATES SSL_TRUSTSTORE_LOCATION"},
		{name: sslCAPassword, secrecy: secret, aliases: "SSL_TRUSTSTORE_PASSWORD"},
		{name: sslCertificate, secrecy: either, aliases: "SSL_CERT SSL_CERTIFICATE_PEM SSL_CERTIFICATE_LOCATION SSL_KEYSTORE_CERTIFICATE_CHAIN"},
		{name: sslKey, secrecy: secret, aliases: "SSL_KEY_PEM SSL_KEY_LOCATION SSL_KEYSTORE_KEY SSL_KEYSTORE_LOCATION"},
		{name: sslKeyPassword, secrecy: secret},
		{name: sslKeystorePassword, secrecy: secret},
		{name: "SSL_TRUSTSTORE_TYPE", choices: storeTypes, inert: true},
		{name: "SSL_KEYSTORE_TYPE", choices: storeTypes, inert: true},
	}
	tlsProperties = append(slices.Clip(certificateProperties), property{
		name: sslVerify, aliases: "SSL_ENDPOINT_IDENTIFICATION_ALGORITHM ENABLE_SSL_CERTIFICATE_VERIFICATION",
		choices: []string{"full", "ca", "off"},
		// Kafka's clients turn off the check of the host's name, and no more, with "" or none.
		synonyms: map[string]string{"https": "full", "true": "full", "on": "full", "": "ca", "none": "ca", "false": "off"},
	})
)

var propertiesOf = map[plan.ConnectionKind][]property{
	plan.KafkaConnection: slices.Concat([]property{
		{name: BootstrapServers, aliases: "BOOTSTRAP_SERVER BROKER BROKERS"},
		{name: SecurityProtocol, choices: []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}},
		{name: SASLMechanism, aliases: "SASL_MECHANISMS MECHANISM", choices: []string{Plain, ScramSHA256, ScramSHA512, OAuthBearer}},
		{name: ClientID},
		{name: SchemaRegistry},
		{name: oauthExtensions, aliases: "SASL_OAUTHBEARER_EXTENSIONS"},
		{name: "ACKS", choices: []string{"all", "-1"}, inert: true},
		{name: "CLIENT_DNS_LOOKUP", choices: []string{"use_all_dns_ips"}, inert: true},
		{name: "SASL_OAUTHBEARER_METHOD", choices: []string{"oidc"}, inert: true},
	}, loginProperties, tokenProperties, tlsProperties),

	plan.PostgresConnection: slices.Concat([]property{
		{name: URL, aliases: "URI", secrecy: either},
		{name: Host, aliases: "HOSTNAME"},
		{name: Port},
		{name: Database, aliases: "DBNAME DATABASE_NAME"},
		{name: Username, aliases: "USER"},
		passwordProperty,
		{name: SSLMode, aliases: "SSL_MODE", choices: []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}},
	}, certificateProperties),

	plan.RegistryConnection: slices.Concat([]property{
		{name: URL, aliases: "SCHEMA_REGISTRY_URL"},
		{name: "BASIC_AUTH_CREDENTIALS_SOURCE", choices: []string{"USER_INFO"}, inert: true},
		{name: "BEARER_AUTH_CREDENTIALS_SOURCE", choices: []string{"STATIC_TOKEN", "OAUTHBEARER"}, inert: true},
	}, loginProperties, tokenProperties, tlsProperties),
}

// spelling brings the ways to write a name, such as Flink's 'properties.bootstrap.servers', to one.
func spelling(name string) string {
	return strings.TrimPrefix(strings.ToUpper(strings.NewReplacer(".", "_", "-", "_", " ", "_").Replace(name)), "PROPERTIES_")
}

func findProperty(kind plan.ConnectionKind, name string) (property, bool) {
	name = spelling(name)
	for _, p := range propertiesOf[kind] {
		if p.name == name || slices.Contains(strings.Fields(p.aliases), name) {
			return p, true
		}
	}
	return property{}, false
}
