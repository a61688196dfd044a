package connection

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const hidden = "hunter2"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused wants an error that has a phrase, and not the secret.
func refused(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", phrase)
	}
	if whole := fmt.Sprint(*sqlerr.From(err)); !strings.Contains(whole, phrase) || strings.Contains(whole, hidden) {
		t.Errorf("got %s, want %q and no secret", whole, phrase)
	}
}

func settingsOf(pairs ...string) Settings {
	s := Settings{Connection: plan.Connection{Name: "c", Properties: map[string]plan.Setting{}}}
	for i := 0; i < len(pairs); i += 2 {
		s.Properties[pairs[i]] = plan.Setting{Text: pairs[i+1]}
	}
	return s
}

func TestSecretsAreConfined(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "secrets")
	check(t, os.MkdirAll(filepath.Join(dir, "data"), 0o700))
	for _, name := range []string{"outside", "secrets/inside", "secrets/data/pgpass"} {
		check(t, os.WriteFile(filepath.Join(top, name), []byte(hidden+"\r\n"), 0o600))
	}
	check(t, os.Symlink("inside", filepath.Join(dir, "near")))
	check(t, os.Symlink("../outside", filepath.Join(dir, "far")))
	for _, name := range []string{"CHRONOS_SECRET_A", "OTHER", PasswordVariable} {
		t.Setenv(name, hidden)
	}
	server := Secrets{Files: must(file.Within(dir)).Excluding(filepath.Join(dir, "data"))}
	for _, c := range []struct {
		secrets       Secrets
		from          plan.Origin
		name, refusal string
	}{
		{server, plan.FromEnv, "CHRONOS_SECRET_A", ""},
		{server, plan.FromEnv, "CHRONOS_SECRET_B", "is not set"},
		{server, plan.FromEnv, "OTHER", "not allowed"},
		{Unconfined(), plan.FromEnv, "OTHER", ""},
		{Unconfined(), plan.FromEnv, PasswordVariable, "not allowed"},
		{server, plan.FromFile, "inside", ""},
		{server, plan.FromFile, "near", ""},
		{server, plan.FromFile, "far", "not allowed"},
		{server, plan.FromFile, "../outside", "not allowed"},
		{server, plan.FromFile, "data/pgpass", "not allowed"},
		{server, plan.FromFile, "missing", "does not exist"},
		{server, plan.FromFile, ".", "not a regular file"},
		{Secrets{}, plan.FromFile, filepath.Join(dir, "inside"), "--secrets-dir"},
		{Unconfined(), plan.FromFile, filepath.Join(top, "outside"), ""},
	} {
		s := settingsOf()
		s.Secrets, s.Properties[Password] = c.secrets, plan.Setting{From: c.from, Text: c.name}
		if value, err := s.Read(Password); c.refusal != "" {
			refused(t, err, c.refusal)
		} else if value != hidden {
			t.Errorf("%s gives %q, %v", c.name, value, err)
		}
	}
}

const clientFile = `# From a ksqlDB server.
bootstrap.servers=a.invalid:9093, b.invalid:9093
security.protocol = SASL_SSL
sasl.mechanism: SCRAM-SHA-256
ssl.endpoint.identification.algorithm=
acks=all
session.timeout.ms=45000
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
  username='app' password="a \\"b\\";${env:TAIL}";
ksql.schema.registry.url=https://registry.invalid
ksql.schema.registry.basic.auth.credentials.source=USER_INFO
basic.auth.user.info=key:x:y
`

func TestClientFile(t *testing.T) {
	t.Setenv("TAIL", "c")
	got := must(ParseClientFile([]byte(clientFile), nil, "https://other.invalid"))
	for _, pair := range [][2]Settings{
		{got.Kafka, settingsOf(BootstrapServers, "a.invalid:9093, b.invalid:9093", SecurityProtocol, "SASL_SSL", SASLMechanism, ScramSHA256,
			sslVerify, "ca", "ACKS", "all", Username, "app", Password, `a "b";c`)},
		{got.Registry, settingsOf(URL, "https://other.invalid", "BASIC_AUTH_CREDENTIALS_SOURCE", "USER_INFO", Username, "key", Password, "x:y")},
	} {
		if !maps.Equal(pair[0].Properties, pair[1].Properties) {
			t.Errorf("got %v\nwant %v", pair[0].Properties, pair[1].Properties)
		}
	}
	for text, refusal := range map[string]string{
		"linger.ms=5\nsasl.kerberos.service.name=k\n" + hidden:                             "linger.ms, sasl.kerberos.service.name, a line",
		`sasl.jaas.config=a.PlainLoginModule required password="` + hidden:                 "malformed",
		`sasl.jaas.config=a.Krb5LoginModule required useKeyTab=true;`:                      "Krb5LoginModule",
		`sasl.jaas.config=a.PlainLoginModule required username=a password=` + hidden + `;`: "unencrypted",
		"sasl.password=${env:CHRONOS_PASSWORD}":                                            "not allowed",
	} {
		_, err := ParseClientFile([]byte(text), []string{"a.invalid:9092"}, "")
		refused(t, err, refusal)
	}
}

func TestBrokersMayHaveAListenersName(t *testing.T) {
	got := Unsecured([]string{"PLAINTEXT://a.invalid:9092", "SASL_SSL://[::1]:9093", "c.invalid"}).Brokers()
	if want := "a.invalid:9092 [::1]:9093 c.invalid"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`a "b";\`)
	f.Fuzz(func(t *testing.T, password string) {
		_, _ = parseJAAS(password)
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(password)
		login, err := parseJAAS(`a.PlainLoginModule required password="` + quoted + `";`)
		if err != nil || len(login) != 1 || login[0].Text != password {
			t.Errorf("%q came back as %v, %v", password, login, err)
		}
	})
}

func TestTokensAreKeptThenRenewed(t *testing.T) {
	var issued, status atomic.Int64
	status.Store(http.StatusOK)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Load()))
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, `{"access_token":"%s %s %d","expires_in":3600}`, password, r.FormValue("scope"), issued.Add(1))
	}))
	defer issuer.Close()
	tokens := settingsOf(oauthTokenURL, issuer.URL, oauthClientID, "app", oauthClientSecret, hidden, oauthScope, "kafka").Tokens()
	for _, want := range []string{" kafka 1", " kafka 2"} {
		for range 2 {
			if got := must(tokens.Get(t.Context())); got != hidden+want {
				t.Fatalf("got %q, want%s", got, want)
			}
		}
		if left := time.Until(tokens.renewAt); left > 46*time.Minute {
			t.Errorf("a token of an hour is kept for %v", left)
		}
		tokens.renewAt = time.Now()
	}
	for code, passing := range map[int64]bool{http.StatusUnauthorized: false, http.StatusBadGateway: true} {
		status.Store(code)
		_, err := tokens.Get(t.Context())
		if refused(t, err, fmt.Sprint(code)); connectors.IsOutage(err) != passing {
			t.Errorf("status %d is an outage: %t", code, !passing)
		}
	}
}

// TestStores has a server's own certificate serve as the authority and as the client's, in each format.
func TestStores(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates), " ", r.Header.Get("Authorization"))
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	leaf, key := server.Certificate(), server.TLS.Certificates[0].PrivateKey
	keyBytes, entry := must(x509.MarshalPKCS8PrivateKey(key)), keystore.Certificate{Type: "X509", Content: leaf.Raw}
	certificatePEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
	entries, jks := keystore.New(), new(bytes.Buffer)
	check(t, entries.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: entry}))
	check(t, entries.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{PrivateKey: keyBytes, CertificateChain: []keystore.Certificate{entry}}, []byte("for the key")))
	check(t, entries.Store(jks, []byte(hidden)))
	trustP12, keyP12 := must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{leaf}, hidden)), must(pkcs12.Modern.Encode(key, leaf, nil, hidden))

	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	for _, c := range []struct {
		url, want string
		settings  Settings
	}{
		{server.URL, "1 Bearer t", settingsOf(SSLCA, certificatePEM, sslCertificate, certificatePEM, sslKey, keyPEM, token, "t")},
		{server.URL, "1 Basic YTpi", settingsOf(SSLCA, certificatePEM, sslKey, keyPEM+certificatePEM, Username, "a", Password, "b")},
		{server.URL, "1 ", settingsOf(SSLCA, jks.String(), sslCAPassword, hidden, sslKey, jks.String(), sslKeystorePassword, hidden, sslKeyPassword, "for the key")},
		{server.URL, "1 ", settingsOf(SSLCA, string(trustP12), sslCAPassword, hidden, sslKey, string(keyP12), sslKeystorePassword, hidden)},
		{server.URL, "holds no certificate", settingsOf(SSLCA, jks.String(), sslCAPassword, hidden+"!")},
		{server.URL, "holds no key", settingsOf(sslKey, keyPEM)},
		{server.URL, "failed to verify", settingsOf()},
		{server.URL, "0 ", settingsOf(sslVerify, "off")},
		{byName, "failed to verify", settingsOf(SSLCA, certificatePEM)},
		{byName, "0 ", settingsOf(SSLCA, certificatePEM, sslVerify, "ca")},
		{byName, "failed to verify", settingsOf(sslVerify, "ca")},
	} {
		response, err := (&http.Client{Transport: c.settings.Transport()}).Get(c.url)
		if err != nil {
			refused(t, err, c.want)
			continue
		}
		if got := string(must(io.ReadAll(response.Body))); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
		response.Body.Close()
	}
}

func TestPasswordGoesInTheClearOnlyToThisMachine(t *testing.T) {
	s := settingsOf(BootstrapServers, "localhost:9092", Username, "app", Password, hidden)
	check(t, s.CheckExposure("[::1]:9092"))
	refused(t, s.CheckExposure("advertised.invalid:9092"), "unencrypted")
}
