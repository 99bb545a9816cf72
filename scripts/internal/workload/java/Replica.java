import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.storage.internals.log.Cleaner;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogToClean;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.SkimpyOffsetMap;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.internals.utils.Throttler;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/** One broker's copy of a partition. It calls the log as a broker's log manager and cleaner thread do. */
final class Replica {
    private static final BrokerTopicStats STATS = new BrokerTopicStats();
    private static final Throttler UNTHROTTLED = new Throttler(Double.MAX_VALUE, Long.MAX_VALUE, "cleaner", "bytes", new Clock());
    private static final ProducerStateManagerConfig PRODUCERS = new ProducerStateManagerConfig(45_000, false);
    private static final int TRANSACTION_TIMEOUT_MS = 900_000;
    private static final int OFFSET_MAP_ENTRY_BYTES = 24;

    final Topic topic;
    final Lines lines = new Lines();
    UnifiedLog log;
    Tasks tasks;

    private final Path dir;
    private final LogConfig config;
    private final Clock clock;

    Replica(Path logDir, Topic topic, Clock clock) throws IOException {
        this.topic = topic;
        this.clock = clock;
        dir = logDir.resolve(topic.partition().toString());
        config = new LogConfig(topic.config());
        open(true);
    }

    void restart(boolean clean) throws IOException {
        Path saved = dir.resolveSibling("saved");
        stop(clean, saved);
        Files.move(saved, dir);
        open(clean);
    }

    /** Moves the files away as a clean stop leaves them, or as kill -9 does. */
    void stop(boolean clean, Path to) throws IOException {
        tasks.runPrompt();
        if (clean) {
            log.prepareActiveSegmentForClose();
            log.flush(true);
            log.close();
            checkpoint();
            Directories.copy(dir, to);
        } else {
            Directories.copy(dir, to);
            log.close();
        }
        log.removeLogMetrics();
        Directories.remove(dir);
    }

    void checkpoint() {
        lines.recoveryPoint = OptionalLong.of(log.recoveryPoint());
        lines.highWatermark = OptionalLong.of(log.highWatermark());
        boolean inside = log.logStartOffset() > log.logSegments().get(0).baseOffset();
        lines.logStart = inside ? OptionalLong.of(log.logStartOffset()) : OptionalLong.empty();
    }

    void truncateTo(long offset) {
        boolean belowActive = offset < log.activeSegment().baseOffset();
        boolean acknowledged = offset < Math.max(lines.highWatermark.orElse(0), lines.logStart.orElse(0));
        if (log.truncateTo(offset)) {
            lines.recoveryPoint = OptionalLong.of(log.recoveryPoint());
        }
        if (belowActive) {
            lowerCleanerLine();
        }
        // Killed before its next checkpoint, the replica would rightly be said to have lost records.
        if (acknowledged) {
            checkpoint();
        }
    }

    void startOverAt(long offset) {
        log.truncateFullyAndStartAt(offset, Optional.empty());
        lowerCleanerLine();
        lines.recoveryPoint = OptionalLong.of(log.recoveryPoint());
    }

    /** Compacts once. A small map fills up, and the cleaning then ends inside a segment. */
    void clean(int mapEntries) throws IOException, GeneralSecurityException {
        long dirty = lines.cleaner.orElse(-1);
        if (dirty < log.logStartOffset() || dirty > log.logEndOffset()) {
            dirty = log.logStartOffset();
        }
        long uncleanable = Math.min(log.lastStableOffset(), log.activeSegment().baseOffset());
        if (!config.compact || uncleanable <= dirty) {
            return;
        }
        var work = new LogToClean(log, dirty, uncleanable, false);
        if (work.cleanableBytes() > 0) {
            var map = new SkimpyOffsetMap(mapEntries * OFFSET_MAP_ENTRY_BYTES);
            var cleaner = new Cleaner(0, map, 1024, 1 << 20, 0.9, UNTHROTTLED, clock, partition -> {});
            lines.cleaner = OptionalLong.of(cleaner.clean(work).getKey());
        }
    }

    private void lowerCleanerLine() {
        if (lines.cleaner.isPresent()) {
            lines.cleaner = OptionalLong.of(Math.min(lines.cleaner.getAsLong(), log.activeSegment().baseOffset()));
        }
    }

    private void open(boolean clean) throws IOException {
        tasks = new Tasks();
        log = UnifiedLog.create(dir.toFile(), config, lines.logStart.orElse(0), lines.recoveryPoint.orElse(0), tasks, STATS, clock,
            TRANSACTION_TIMEOUT_MS, PRODUCERS, Integer.MAX_VALUE, new LogDirFailureChannel(1), clean, Optional.of(topic.id()));
        log.updateHighWatermark(lines.highWatermark.orElse(0));
    }
}
