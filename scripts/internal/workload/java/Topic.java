import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * A topic of one partition. Its name gives its seed, its cleanup policy, its transaction version
 * (v0 for no transactions), and whether a replica that is behind may be elected.
 */
record Topic(String name, Uuid id, short transactionVersion, boolean uncleanElections, Map<String, String> config) {
    static Topic draw(long seed, Random random) {
        String policy = oneOf(random, "delete", "delete", "compact", "compact", "compact", "compact,delete");
        short version = Short.parseShort(oneOf(random, "0", "1", "1", "2", "2"));
        boolean unclean = random.nextInt(5) == 0;

        var config = new TreeMap<String, String>();
        config.put("cleanup.policy", policy);
        config.put("unclean.leader.election.enable", Boolean.toString(unclean));
        config.put("compression.type", random.nextInt(4) > 0 ? "producer" : oneOf(random, "uncompressed", "gzip", "snappy", "lz4", "zstd"));
        config.put("message.timestamp.type", random.nextInt(6) > 0 ? "CreateTime" : "LogAppendTime");
        config.put("internal.segment.bytes", oneOf(random, "2048", "2048", "4096", "16384"));
        config.put("segment.ms", oneOf(random, "30000", "604800000", "604800000"));
        config.put("segment.index.bytes", "4096");
        config.put("index.interval.bytes", oneOf(random, "1", "150", "600", "4096"));
        config.put("retention.ms", oneOf(random, "-1", "-1", "20000", "90000"));
        config.put("retention.bytes", oneOf(random, "-1", "-1", "8192"));
        config.put("delete.retention.ms", oneOf(random, "0", "5000", "30000", "86400000"));

        String name = "s" + seed + "-" + policy.replace(',', '-') + "-v" + version + (unclean ? "-unclean" : "");
        return new Topic(name, new Uuid(random.nextLong() >>> 1, random.nextLong()), version, unclean, config);
    }

    TopicPartition partition() {
        return new TopicPartition(name, 0);
    }

    private static String oneOf(Random random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
