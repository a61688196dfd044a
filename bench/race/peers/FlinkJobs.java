import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs jobs on an embedded Flink cluster, as jvm.go orders. A job is SQL statements. The argument is the parallelism. */
public class FlinkJobs {
    public static void main(String[] args) {
        try (var orders = new BufferedReader(new InputStreamReader(System.in))) {
            JobClient job = null;
            for (String line; (line = orders.readLine()) != null; System.out.println("ok")) {
                String[] order = line.split(" ", 2);
                switch (order[0]) {
                    case "start" -> job = start(order[1], args[0]);
                    case "await" -> job.getJobExecutionResult().get();
                    case "cancel" -> {
                        var ended = job.getJobExecutionResult().exceptionally(cancelled -> null);
                        job.cancel().get();
                        ended.get();
                    }
                    default -> throw new IllegalArgumentException(line);
                }
            }
        } catch (Exception e) {
            e.printStackTrace();
        }
        // The cluster's threads would keep the process alive.
        System.exit(1);
    }

    static JobClient start(String script, String parallelism) throws Exception {
        var config = new Configuration();
        config.setString("parallelism.default", parallelism);
        config.setString("table.local-time-zone", "UTC");
        config.setString("restart-strategy.type", "none");
        // What Flink's documentation advises for speed: state on the heap, no copies between chained
        // operators, local aggregation before the shuffle, and room for the buffers of window aggregates.
        config.setString("state.backend.type", "hashmap");
        config.setString("pipeline.object-reuse", "true");
        config.setString("table.optimizer.agg-phase-strategy", "TWO_PHASE");
        config.setString("taskmanager.memory.managed.size", "1g");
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
        JobClient job = last.getJobClient().orElseThrow();
        while (job.getJobStatus().get().compareTo(JobStatus.RUNNING) < 0) {
            Thread.sleep(5);
        }
        return job;
    }
}
