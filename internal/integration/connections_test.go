//go:build integration

package integration

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const alicePassword = "alice-secret"

// secured is a scene whose server has a folder of secrets that open the broker's secured ports.
type secured struct {
	*scene
	secrets string
	// mutual wants a client certificate, and sasl a login over TLS.
	mutual, sasl string
}

func prepareSecured(t *testing.T) *secured {
	s := &secured{scene: prepare(t), secrets: t.TempDir()}
	certificates := os.Getenv("CHRONOS_TEST_KAFKA_TLS")
	if certificates == "" {
		t.Fatal("set CHRONOS_TEST_KAFKA_TLS to what tools/kafka secure prints, before the broker's first start")
	}
	s.must(os.CopyFS(s.secrets, os.DirFS(certificates)))
	s.keep("password", alicePassword)
	s.keep("wrong", "not-"+alicePassword)
	s.keep("token", unsignedToken())
	host, text, err := net.SplitHostPort(s.broker)
	s.must(err)
	port, err := strconv.Atoi(text)
	s.must(err)
	s.mutual, s.sasl = fmt.Sprint(host, ":", port+2), fmt.Sprint(host, ":", port+3)
	return s
}

func newSecured(t *testing.T) *secured {
	s := prepareSecured(t)
	s.begin("--secrets-dir", s.secrets)
	return s
}

func (s *secured) keep(name, secret string) {
	s.must(os.WriteFile(filepath.Join(s.secrets, name), []byte(secret+"\n"), 0o600))
}

func unsignedToken() string {
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now().Unix()
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"alice","iat":%d,"exp":%d}`, now-60, now+3600)) + "."
}

func (s *secured) overSASL(properties string) string {
	return fmt.Sprintf("BROKERS='%s', SSL_CA=FILE('ca.pem'), %s", s.sasl, properties)
}

const asAlice = "USERNAME='alice', PASSWORD=FILE('password')"

func TestEveryLoginAndCodec(t *testing.T) {
	s := newSecured(t)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret == alicePassword {
			fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, unsignedToken())
		}
	}))
	defer issuer.Close()
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"} // By their numbers in Kafka.
	logins := []string{
		fmt.Sprintf("BROKERS='%s', SSL_CA=FILE('ca.pem'), SSL_CERTIFICATE=FILE('client.pem'), SSL_KEY=FILE('client.key')", s.mutual),
		s.overSASL(asAlice),
		s.overSASL("SASL_MECHANISM='SCRAM-SHA-256', " + asAlice),
		s.overSASL("SASL_MECHANISM='SCRAM-SHA-512', " + asAlice),
		s.overSASL("TOKEN=FILE('token')"),
		s.overSASL("OAUTH_TOKEN_URL='" + issuer.URL + "', OAUTH_CLIENT_ID='alice', OAUTH_CLIENT_SECRET=FILE('password')"),
	}
	// Each stream is written through one login, in one codec, and read to make the next.
	s.run("CREATE STREAM #_0 (v VARCHAR) WITH (KAFKA_TOPIC='#_0', PARTITIONS=1)")
	for i, login := range logins {
		s.run(fmt.Sprintf("CREATE CONNECTION c%d TO KAFKA (%s)", i, login))
		s.run(fmt.Sprintf("CREATE STREAM #_%d WITH (CONNECTION='c%d', COMPRESSION='%s') AS SELECT v FROM #_%[2]d", i+1, i, codecs[i%len(codecs)]))
	}
	s.run("INSERT INTO #_0 VALUES (repeat('x', 1000)); FLUSH")
	s.killAndRestart()
	s.run("INSERT INTO #_0 VALUES (repeat('y', 2000)); FLUSH")
	s.expect(fmt.Sprintf("SELECT length(v) FROM #_%d", len(logins)), "1000", "2000")
	for number, codec := range codecs {
		s.must(s.kafka.EachCommitted(s.ctx, s.name(fmt.Sprint("#_", number+1)), func(r *kgo.Record) error {
			if got := int(r.Attrs.CompressionType()); got != number {
				return fmt.Errorf("%s was written as %s", codec, codecs[got])
			}
			return nil
		}))
	}

	s.must(s.server.Stop(s.ctx))
	s.must(filepath.WalkDir(s.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(string(content), alicePassword) {
			return fmt.Errorf("%s holds the password", path)
		}
		return err
	}))
}

func TestRefusedLoginsNameTheCause(t *testing.T) {
	s := newSecured(t)
	for properties, cause := range map[string]string{
		s.overSASL("USERNAME='alice', PASSWORD=FILE('wrong')"):                                 "refused the credentials",
		s.overSASL("SASL_MECHANISM='SCRAM-SHA-512', USERNAME='alice', PASSWORD=FILE('wrong')"): "refused the credentials",
		s.overSASL("TOKEN=FILE('wrong')"):                                                      "refused the credentials",
		s.overSASL("USERNAME='alice', PASSWORD=ENV('CHRONOS_PASSWORD')"):                       "not allowed",
		s.overSASL("SSL_VERIFY='full'"):                                                        "is SASL missing",
		"BROKERS='" + s.sasl + "', SECURITY_PROTOCOL='SASL_SSL', " + asAlice:                   "certificate is not trusted",
		"BROKERS='" + s.mutual + "', SSL_CA=FILE('ca.pem')":                                    "refused the TLS handshake",
		"BROKERS='" + s.mutual + "'":                                                           "tls",
		"BROKERS='" + s.broker + "', SECURITY_PROTOCOL='SSL'":                                  "is TLS misconfigured",
		"BROKERS='" + s.broker + "', " + asAlice:                                               "does not expect SASL",
	} {
		// What could also be a broker that is restarting is only a warning until the connection is used.
		_, err := rig.Rows(s.ctx, s.conn, "CREATE OR REPLACE CONNECTION c TO KAFKA ("+properties+"); SHOW TOPICS ON CONNECTION c")
		refusal, ok := errors.AsType[*pgconn.PgError](err)
		if !ok || !strings.Contains(refusal.Message, cause) || strings.Contains(fmt.Sprint(*refusal), alicePassword) {
			t.Errorf("%s\ngot %v, want %q and no password", properties, err, cause)
		}
	}
}

func TestRotatedSecretIsReadAgain(t *testing.T) {
	s := newSecured(t)
	s.run("CREATE CONNECTION c TO KAFKA (" + s.overSASL(asAlice) + ")")
	s.run("CREATE STREAM #_in (n INTEGER) WITH (CONNECTION='c', KAFKA_TOPIC='#_in', PARTITIONS=1)")
	s.keep("password", "stale")
	s.run("CREATE STREAM copied WITH (CONNECTOR='native') AS SELECT n FROM #_in")
	s.awaitTrouble("copied", "running", "refused the credentials")
	s.must(os.Remove(filepath.Join(s.secrets, "password")))
	s.await("SELECT error LIKE '%does not exist%' FROM chronos.queries WHERE state = 'running'", "t")
	s.keep("password", alicePassword)
	s.run("INSERT INTO #_in VALUES (1)")
	s.await("SELECT n FROM copied", "1")
}

func TestClientFileWithJavaStores(t *testing.T) {
	s := prepareSecured(t)
	for _, command := range []string{
		"openssl pkcs12 -export -in client.pem -inkey client.key -out client.p12 -passout pass:changeit",
		"keytool -importcert -noprompt -file ca.pem -keystore ca.jks -storetype JKS -storepass changeit",
	} {
		words := strings.Fields(command)
		tool := exec.CommandContext(s.ctx, words[0], words[1:]...)
		tool.Dir, tool.Stderr = s.secrets, s.Output()
		s.must(tool.Run())
	}
	s.keep("client.properties", fmt.Sprintf(`security.protocol=SSL
		ssl.truststore.location=%s/ca.jks
		ssl.truststore.password=changeit
		ssl.keystore.location=%[1]s/client.p12
		ssl.keystore.password=changeit`, s.secrets))
	s.kafka = s.newKafka()
	s.Cleanup(s.deleteTopics)
	unsecured := s.broker
	s.broker, s.flags = s.mutual, []string{"--kafka-config", filepath.Join(s.secrets, "client.properties")}
	s.start()
	s.broker = unsecured
	s.run("CREATE STREAM # (n INTEGER) WITH (KAFKA_TOPIC='#', PARTITIONS=1, START_TIMESTAMP='2026-01-02')")
	s.run("INSERT INTO # (n, ROWTIME) VALUES (1, 1767225600000), (2, 1767312000000), (3, 1767398400000)")
	s.expect("SELECT n FROM #", "2", "3")
	s.expect("SET 'auto.offset.reset'='2026-01-02 12:00'; SELECT n FROM # EMIT CHANGES LIMIT 1", "3")
}

func TestPostgresConnection(t *testing.T) {
	s := prepare(t)
	secrets, database := t.TempDir(), s.database()
	s.must(os.WriteFile(filepath.Join(secrets, "url"), []byte(postgresURL), 0o600))
	address, err := url.Parse(postgresURL)
	s.must(err)
	password, _ := address.User.Password()
	s.must(os.WriteFile(filepath.Join(secrets, "password"), []byte(password+"\n"), 0o600))
	s.begin("--secrets-dir", secrets)
	s.run("CREATE CONNECTION db TO POSTGRES (URL=FILE('url')); CREATE STREAM s (n INTEGER)")
	s.run("CREATE STREAM #_copy WITH (CONNECTION='db') AS SELECT n FROM s; INSERT INTO s VALUES (1); FLUSH")
	s.run(fmt.Sprintf("CREATE OR REPLACE CONNECTION db TO POSTGRES (HOST='%s', PORT=%s, DATABASE='%s', USER='%s', PASSWORD=FILE('password'))",
		address.Hostname(), address.Port(), address.Path[1:], address.User.Username()))
	s.refused("ALTER CONNECTION db SET (DATABASE='#')", "does not exist")
	s.refused("CREATE CONNECTION other TO POSTGRES (URL='postgres://"+address.Host+"/postgres?passfile=pgpass')", "no valid PostgreSQL address")
	s.refused("ALTER CONNECTION db SET (SSLMODE='require', SSL_CA=FILE('password'))", "holds no certificate")
	s.run("INSERT INTO s VALUES (2); FLUSH")
	s.same("the copy", s.rowsOf(database, "SELECT n FROM #_copy"), "1", "2")
}

func TestConfluentClientBothWays(t *testing.T) {
	for format, template := range map[string]string{
		"AVRO":     `{"address": {"city": "Z\u00fcrich"}, "codec": "%s", "id": %d, "price": %d.0, "tags": ["again"]}`,
		"PROTOBUF": `{"address": {"city": "Z\u00fcrich"}, "codec": "%s", "id": "%d", "price": %d.0, "tags": ["again"]}`,
	} {
		t.Run(format, func(t *testing.T) {
			s, registry := newSecured(t), srfake.New()
			defer registry.Close()
			confluent := func(action, topic string) []string {
				python := exec.CommandContext(s.ctx, filepath.Join(os.Getenv("CHRONOS_TEST_CLIENTS"), "confluent", "bin", "python"),
					"testdata/confluent.py", action, s.sasl, filepath.Join(s.secrets, "ca.pem"), registry.URL(), format, s.name(topic))
				python.Stderr = s.Output()
				output, err := python.Output()
				s.must(err)
				return strings.Split(strings.TrimSpace(string(output)), "\n")
			}
			s.must(s.kafka.CreateTopic(s.ctx, s.name("#_in"), 1, nil))
			confluent("write", "#_in")

			s.run("CREATE CONNECTION schemas TO SCHEMA REGISTRY (URL='" + registry.URL() + "')")
			s.run("CREATE CONNECTION c TO KAFKA (" + s.overSASL("SCHEMA_REGISTRY='schemas', SASL_MECHANISM='SCRAM-SHA-512', "+asAlice) + ")")
			s.run("CREATE STREAM orders WITH (CONNECTION='c', KAFKA_TOPIC='#_in', VALUE_FORMAT='" + format + "')")
			s.run("CREATE STREAM #_out WITH (COMPRESSION='zstd') AS SELECT id, codec, price * 2 AS price, ARRAY[tags[50]] AS tags, address FROM orders; FLUSH")
			var rows, records []string
			for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
				rows, records = append(rows, fmt.Sprintf("%d|%s|%[1]d.5|50|Zürich", i+1, codec)), append(records, fmt.Sprintf(template, codec, i+1, 2*i+3))
			}
			s.expect("SELECT id, codec, price, array_length(tags), address->city FROM orders", rows...)
			s.same("what Python reads", confluent("read", "#_out"), records...)
			s.mentions(s.run("PRINT #_in FROM BEGINNING LIMIT 1 ON CONNECTION c")[0], `{"id":1,"codec":"none","price":1.5,`, `"address":{"city":"Zürich"}}`)
		})
	}
}
