import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.HashMap;
import java.util.StringJoiner;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs jobs on an embedded Flink cluster, as jvm.go orders. A job is SQL statements. The argument is the parallelism. */
public class FlinkJobs {
    static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").withZone(ZoneOffset.UTC);

    public static void main(String[] args) {
        try (var orders = new BufferedReader(new InputStreamReader(System.in))) {
            TableResult result = null;
            for (String line; (line = orders.readLine()) != null; System.out.println("ok")) {
                String[] order = line.split(" ", 2);
                switch (order[0]) {
                    case "start" -> result = start(order[1], args[0]);
                    case "await" -> jobOf(result).getJobExecutionResult().get();
                    case "save" -> save(result, Path.of(order[1]));
                    case "cancel" -> {
                        var ended = jobOf(result).getJobExecutionResult().exceptionally(cancelled -> null);
                        jobOf(result).cancel().get();
                        ended.get();
                    }
                    default -> throw new IllegalArgumentException(line);
                }
            }
        } catch (Throwable e) {
            e.printStackTrace();
        }
        // The cluster's threads would keep the process alive.
        System.exit(1);
    }

    static JobClient jobOf(TableResult result) {
        return result.getJobClient().orElseThrow();
    }

    static TableResult start(String script, String parallelism) throws Exception {
        // No job should pay for the garbage of the one before.
        System.gc();
        var config = new Configuration();
        config.setString("parallelism.default", parallelism);
        config.setString("table.local-time-zone", "UTC");
        config.setString("restart-strategy.type", "none");
        // What Flink's documentation advises for speed: state on the heap, no copies between chained
        // operators, local aggregation before the shuffle, and room for the buffers of windows and shuffles.
        config.setString("state.backend.type", "hashmap");
        config.setString("pipeline.object-reuse", "true");
        config.setString("table.optimizer.agg-phase-strategy", "TWO_PHASE");
        config.setString("taskmanager.memory.managed.size", "1g");
        config.setString("taskmanager.memory.network.min", "256m");
        config.setString("taskmanager.memory.network.max", "256m");
        config.setString("execution.checkpointing.dir", Files.createTempDirectory("checkpoints").toUri().toString());

        var tables = TableEnvironment.create(config);
        TableResult last = null;
        for (String statement : script.split(";")) {
            // SET belongs to Flink's SQL client, and executeSql does not take it.
            String[] words = statement.strip().split(" ");
            if (words[0].equals("SET")) {
                tables.getConfig().set(words[1], words[3]);
            } else {
                last = tables.executeSql(statement);
            }
        }
        while (jobOf(last).getJobStatus().get().compareTo(JobStatus.RUNNING) < 0) {
            Thread.sleep(5);
        }
        return last;
    }

    /** Applies a query's changes, and writes the rows that remain. */
    static void save(TableResult result, Path file) throws Exception {
        var copies = new HashMap<String, Integer>();
        result.collect().forEachRemaining(row -> {
            int change = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER ? 1 : -1;
            copies.merge(csv(row), change, (a, b) -> a + b == 0 ? null : a + b);
        });
        try (var out = Files.newBufferedWriter(file)) {
            out.write(String.join(",", result.getResolvedSchema().getColumnNames()) + "\n");
            for (var row : copies.entrySet()) {
                out.write(row.getKey().repeat(row.getValue()));
            }
        }
    }

    static String csv(Row row) {
        var line = new StringJoiner("\",\"", "\"", "\"\n");
        for (int i = 0; i < row.getArity(); i++) {
            Object value = row.getField(i);
            boolean time = value instanceof Instant || value instanceof LocalDateTime;
            line.add(time ? TIME.format((TemporalAccessor) value) : value == null ? "" : value.toString().replace("\"", "\"\""));
        }
        return line.toString();
    }
}
