import java.io.File;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.util.KafkaScheduler;
import org.apache.kafka.storage.internals.log.Cleaner;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogToClean;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.SkimpyOffsetMap;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.internals.utils.Throttler;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/** Takes cleanly closed partitions, and has Kafka's cleaner go over all of each once. */
final class Clean {
    /** Past the workloads' delete horizons, and before their producers expire. */
    private static final Time CLOCK = new Time() {
        @Override
        public long milliseconds() {
            return 1_700_000_000_000L + 10 * 86_400_000L;
        }

        @Override
        public long nanoseconds() {
            return System.nanoTime();
        }

        @Override
        public void sleep(long ms) {}
    };

    private Clean() {}

    public static void main(String[] args) throws Exception {
        var scheduler = new KafkaScheduler(1);
        scheduler.startup();
        var stats = new BrokerTopicStats();
        var config = new LogConfig(Map.of("cleanup.policy", "compact", "delete.retention.ms", "0", "segment.index.bytes", "65536"));
        var throttler = new Throttler(Double.MAX_VALUE, Long.MAX_VALUE, "cleaner", "bytes", CLOCK);
        var cleaner = new Cleaner(0, new SkimpyOffsetMap(1 << 20), 1 << 20, 1 << 20, 0.9, throttler, CLOCK, partition -> {});
        for (String dir : args) {
            var log = UnifiedLog.create(new File(dir), config, 0, 0, scheduler, stats, CLOCK, 900_000,
                new ProducerStateManagerConfig(Integer.MAX_VALUE, false), Integer.MAX_VALUE, new LogDirFailureChannel(1), true, Optional.empty());
            log.updateHighWatermark(log.logEndOffset());
            long uncleanable = Math.min(log.lastStableOffset(), log.activeSegment().baseOffset());
            if (uncleanable > log.logStartOffset()) {
                var work = new LogToClean(log, log.logStartOffset(), uncleanable, false);
                if (work.cleanableBytes() > 0) {
                    // This release keeps the header of the batch before the high watermark. logtool keeps that of the last one it cleans.
                    log.updateHighWatermark(work.firstUncleanableOffset());
                    cleaner.clean(work);
                }
            }
            log.close();
        }
        System.exit(0);
    }
}
