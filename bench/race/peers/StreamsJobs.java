import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.state.Stores;

/** Runs the tumbling workload on Kafka Streams, as jvm.go orders. A job is "BROKER INPUT OUTPUT". The argument is the number of threads. */
public class StreamsJobs {
    static final Duration SIZE = Duration.ofMinutes(1), GRACE = Duration.ofSeconds(4);
    static final JsonFactory JSON = new JsonFactory();

    record Call(long at, long bytes, double millis) {
        /** Converts only the fields that the query needs, with Jackson's fastest API. */
        static Call parse(String topic, byte[] value) {
            long at = 0, bytes = 0;
            double millis = 0;
            try (JsonParser parser = JSON.createParser(value)) {
                parser.nextToken();
                for (String name; (name = parser.nextFieldName()) != null; ) {
                    parser.nextToken();
                    switch (name) {
                        case "ts" -> at = Instant.parse(parser.getText()).toEpochMilli();
                        case "bytes" -> bytes = parser.getLongValue();
                        case "millis" -> millis = parser.getDoubleValue();
                        default -> parser.skipChildren();
                    }
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return new Call(at, bytes, millis);
        }
    }

    record Totals(long n, long bytes, double slowest) {
        /** State is kept in binary, which is cheaper than JSON. */
        static final Serde<Totals> SERDE = Serdes.serdeFrom(
            (topic, t) -> t == null ? null : ByteBuffer.allocate(24).putLong(t.n).putLong(t.bytes).putDouble(t.slowest).array(),
            (topic, data) -> data == null ? null : read(ByteBuffer.wrap(data)));

        static Totals read(ByteBuffer data) {
            return new Totals(data.getLong(), data.getLong(), data.getDouble());
        }

        Totals plus(Call call) {
            return new Totals(n + 1, bytes + call.bytes, Math.max(slowest, call.millis));
        }

        byte[] toJson(long windowStart) {
            return ("{\"window_start\":" + windowStart + ",\"n\":" + n + ",\"bytes\":" + bytes + ",\"slowest\":" + slowest + "}")
                .getBytes(StandardCharsets.UTF_8);
        }
    }

    public static void main(String[] args) {
        try (var orders = new BufferedReader(new InputStreamReader(System.in))) {
            KafkaStreams job = null;
            for (String line; (line = orders.readLine()) != null; System.out.println("ok")) {
                String[] order = line.split(" ");
                switch (order[0]) {
                    case "start" -> job = start(order[1], order[2], order[3], args[0]);
                    case "cancel" -> job.close();
                    default -> throw new IllegalArgumentException(line);
                }
            }
        } catch (Exception e) {
            e.printStackTrace();
        }
        // The job's threads would keep the process alive.
        System.exit(1);
    }

    static KafkaStreams start(String broker, String input, String output, String threads) throws InterruptedException {
        var config = new Properties();
        config.put("bootstrap.servers", broker);
        config.put("application.id", output);
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("num.stream.threads", threads);
        // What Kafka's documentation advises for throughput: commits ten times rarer than the default, a record
        // cache that holds every open window, so that a changelog gets one record a key and commit, and large batches.
        config.put("commit.interval.ms", "1000");
        config.put("statestore.cache.max.bytes", "268435456");
        config.put("topology.optimization", "all");
        config.put("consumer.max.poll.records", "5000");
        config.put("consumer.max.partition.fetch.bytes", "4194304");
        config.put("consumer.receive.buffer.bytes", "-1");
        config.put("producer.compression.type", "lz4");
        config.put("producer.batch.size", "262144");

        var job = new KafkaStreams(topology(input, output), config);
        job.start();
        while (job.state() != KafkaStreams.State.RUNNING) {
            if (!job.state().isRunningOrRebalancing()) {
                throw new IllegalStateException("the job is " + job.state());
            }
            Thread.sleep(5);
        }
        return job;
    }

    /** The input is keyed by customer already, so nothing is repartitioned. The store is in memory, which is faster than RocksDB. */
    static Topology topology(String input, String output) {
        Serde<Call> calls = Serdes.serdeFrom((topic, call) -> { throw new UnsupportedOperationException("calls are only read"); }, Call::parse);
        var store = Stores.inMemoryWindowStore("totals", SIZE.plus(GRACE), SIZE, false);
        var builder = new StreamsBuilder();
        builder.stream(input, Consumed.with(Serdes.String(), calls).withTimestampExtractor((record, previous) -> ((Call) record.value()).at()))
            .groupByKey()
            .windowedBy(TimeWindows.ofSizeAndGrace(SIZE, GRACE))
            .aggregate(() -> new Totals(0, 0, Double.NEGATIVE_INFINITY), (customer, call, totals) -> totals.plus(call),
                Materialized.<String, Totals>as(store).withKeySerde(Serdes.String()).withValueSerde(Totals.SERDE))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
            .toStream()
            .mapValues((key, totals) -> totals.toJson(key.window().start()))
            .to(output, Produced.with(WindowedSerdes.timeWindowedSerdeFrom(String.class, SIZE.toMillis()), Serdes.ByteArray()));
        return builder.build();
    }
}
