package engine_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// newConnectionCase returns an engine with no default cluster, and a fake one for each connection named, whose user app has the password right.
func newConnectionCase(t *testing.T, names ...string) (_ *kafkaCase, passwordFile string, addresses []string) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	c, passwordFile := &kafkaCase{T: t, ctx: ctx}, filepath.Join(t.TempDir(), "password")
	c.must(os.WriteFile(passwordFile, []byte("right\n"), 0o600))
	for range names {
		fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "right"))
		c.must(err)
		t.Cleanup(fake.Close)
		addresses = append(addresses, fake.ListenAddrs()[0])
	}
	e, err := engine.Open(engine.Config{
		DataDir: "data", FS: vfs.NewMem(), MemoryLimit: 32 << 20, Secrets: connection.Unconfined(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	c.must(err)
	c.engine, c.session = e, e.NewSession(engine.SessionOptions{})
	t.Cleanup(func() {
		c.session.Close()
		c.must(e.Close())
	})
	for i, name := range names {
		c.run(connectTo(name, addresses[i], passwordFile))
	}
	return c, passwordFile, addresses
}

func connectTo(name, address, passwordFile string) string {
	return fmt.Sprintf("CREATE CONNECTION %s TO KAFKA (BROKERS='%s', USERNAME='app', PASSWORD=FILE('%s'))", name, address, passwordFile)
}

func (c *kafkaCase) expectRefusal(statement, phrase string) {
	c.Helper()
	if _, err := execute(c.ctx, c.session, statement); err == nil || !strings.Contains(err.Error(), phrase) {
		c.Fatalf("%s\ngot %v, want %q", statement, err, phrase)
	}
}

func TestOneTopicNameOnTwoClusters(t *testing.T) {
	c, passwordFile, addresses := newConnectionCase(t, "east", "west")
	c.run("CREATE STREAM orders (n INTEGER) WITH (CONNECTION='east', KAFKA_TOPIC='orders', PARTITIONS=2)")
	c.run("CREATE STREAM mirror WITH (CONNECTION='west', KAFKA_TOPIC='orders') AS SELECT n * 2 AS n FROM orders")
	c.run("CREATE STREAM copied AS SELECT n FROM mirror")
	c.run("INSERT INTO orders VALUES (1), (2)")
	c.run("FLUSH")
	c.expect("SELECT n FROM orders", "1", "2")
	c.expect("SELECT n FROM copied", "2", "4")
	c.expect("SHOW TOPICS ON CONNECTION west", "copied|2|1", "orders|2|1")
	c.expect("SHOW ALL TOPICS EXTENDED ON east", "orders|2|1|0|0")
	c.expectRefusal("SHOW TOPICS", "several Kafka connections")

	// A second way to the same cluster leads to the same topics.
	c.run(connectTo("again", addresses[1], passwordFile))
	c.expectRefusal("CREATE STREAM echo WITH (CONNECTION='again', KAFKA_TOPIC='orders') AS SELECT n FROM mirror", "its own output")
}

func TestAlterConnectionRestartsItsQueries(t *testing.T) {
	c, passwordFile, _ := newConnectionCase(t, "east")
	c.run("CREATE STREAM orders (n INTEGER) WITH (CONNECTION='east', KAFKA_TOPIC='orders', PARTITIONS=1)")
	c.run("CREATE STREAM copied AS SELECT n FROM orders")
	c.run("INSERT INTO orders VALUES (1)")
	c.run("FLUSH")
	c.expectRefusal(fmt.Sprintf("ALTER CONNECTION east SET (PASSWORD=FILE('%s.new'))", passwordFile), "does not exist")
	c.must(os.Rename(passwordFile, passwordFile+".new"))
	c.run(fmt.Sprintf("ALTER CONNECTION east SET (PASSWORD=FILE('%s.new'))", passwordFile))
	c.run("INSERT INTO orders VALUES (2)")
	c.run("FLUSH")
	c.expect("SELECT n FROM copied", "1", "2")
}

func TestLookingAtTopics(t *testing.T) {
	c, _, addresses := newConnectionCase(t, "east")
	c.run(`CREATE STREAM s (k INTEGER KEY, v VARCHAR) WITH (CONNECTION='east', KAFKA_TOPIC='Orders-v2.eu', PARTITIONS=1)`)
	c.run("INSERT INTO s (k, v, ROWTIME) VALUES (1, 'a', 1000), (2, 'b', 2000), (NULL, 'c', 3000)")
	c.expect("PRINT Orders-v2.eu FROM BEGINNING INTERVAL 2 LIMIT 2",
		`1970-01-01 00:00:01+00|0|0|\x00000001|{"v":"a"}`, `1970-01-01 00:00:03+00|0|2|NULL|{"v":"c"}`)
	c.expectRefusal("PRINT 'orders-v2.eu'", "does not exist")

	consumer, err := rig.NewKafka(addresses[0], kgo.SASL(plain.Auth{User: "app", Pass: "right"}.AsMechanism()), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("Orders-v2.eu"))
	c.must(err)
	defer consumer.Close()
	c.await("SHOW TOPICS EXTENDED", "Orders-v2.eu|1|1|1|1")

	live, err := execute(c.ctx, c.session, "PRINT 'Orders-v2.eu'")
	c.must(err)
	defer live.Close()
	c.run("INSERT INTO s VALUES (4, 'd')")
	b, err := live.Next(c.ctx)
	if c.must(err); !live.Endless || b.Cols[2].Get(b.Sel[0]).Int != 3 {
		t.Errorf("a PRINT from the end began at offset %v", b.Cols[2].Get(b.Sel[0]))
	}
}
