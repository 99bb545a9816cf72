import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.storage.internals.checkpoint.CleanShutdownFileHandler;
import org.apache.kafka.storage.internals.checkpoint.OffsetCheckpointFile;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;

/** The log directory of a broker that has stopped, cleanly or not. */
final class LogDir {
    private static final String CLUSTER_ID = "bG9ndG9vbC13b3JrbG9hZA";

    final Path path;
    final int node;
    final Uuid id;
    final boolean clean;

    private final Map<TopicPartition, Lines> partitions = new LinkedHashMap<>();

    LogDir(Path path, int node, boolean clean) throws IOException {
        this.path = Files.createDirectory(path);
        this.node = node;
        this.clean = clean;
        UUID named = UUID.nameUUIDFromBytes(path.getFileName().toString().getBytes(StandardCharsets.UTF_8));
        id = new Uuid(named.getMostSignificantBits() >>> 1, named.getLeastSignificantBits());
    }

    /** Stops the replica and takes its files. */
    void add(Replica replica) throws IOException {
        replica.stop(clean, path.resolve(replica.topic.partition().toString()));
        partitions.put(replica.topic.partition(), replica.lines);
    }

    /** Writes the files that lie beside the partitions. */
    void finish() throws Exception {
        checkpoint("recovery-point", lines -> lines.recoveryPoint);
        checkpoint("replication", lines -> lines.highWatermark);
        checkpoint("log-start", lines -> lines.logStart);
        checkpoint("cleaner", lines -> lines.cleaner);
        Files.writeString(path.resolve("meta.properties"),
            "cluster.id=" + CLUSTER_ID + "\ndirectory.id=" + id + "\nnode.id=" + node + "\nversion=1\n");
        if (clean) {
            new CleanShutdownFileHandler(path.toString()).write(node);
        } else {
            Files.createFile(path.resolve(".lock"));
        }
    }

    private void checkpoint(String name, Function<Lines, OptionalLong> line) throws IOException {
        var offsets = new LinkedHashMap<TopicPartition, Long>();
        partitions.forEach((partition, lines) -> line.apply(lines).ifPresent(offset -> offsets.put(partition, offset)));
        new OffsetCheckpointFile(path.resolve(name + "-offset-checkpoint").toFile(), new LogDirFailureChannel(1)).write(offsets);
    }
}
