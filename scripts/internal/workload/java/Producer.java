import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.Random;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.server.common.RequestLocal;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.ProducerStateEntry;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.internals.log.VerificationGuard;

/** A client, and its transaction coordinator. It takes its sequence from the leader, so it outlives a truncation. */
final class Producer {
    enum Kind { PLAIN, IDEMPOTENT, TRANSACTIONAL }

    private static final RequestLocal BUFFERS = RequestLocal.withThreadConfinedCaching();

    private final Kind kind;
    private final long id;
    private final short transactionVersion;
    private final Random random;
    private final Clock clock;
    private final Compression compression;
    private final int keys;
    private final int disorderMs;
    private final boolean stamps;
    private short epoch;

    Producer(Kind kind, long id, Topic topic, Random random, Clock clock) {
        this.kind = kind;
        this.id = id;
        this.transactionVersion = topic.transactionVersion();
        this.random = random;
        this.clock = clock;
        compression = Compression.of(CompressionType.forId(Math.max(0, random.nextInt(8) - 3))).build();
        keys = 2 << random.nextInt(5);
        disorderMs = random.nextBoolean() ? 1 : 20_000;
        stamps = kind != Kind.PLAIN || random.nextInt(8) > 0;
    }

    /** Appends one batch or one marker. */
    void step(UnifiedLog log, int leaderEpoch) {
        Optional<ProducerStateEntry> state = log.producerStateManager().lastEntry(id);
        boolean open = state.isPresent() && state.get().currentTxnFirstOffset().isPresent();
        boolean markerLost = open && state.get().producerEpoch() < epoch;
        // A marker with no transaction is a retry, or ends one that wrote nothing here.
        if (kind == Kind.TRANSACTIONAL && (markerLost || random.nextInt(open ? 3 : 15) == 0)) {
            end(log, leaderEpoch);
            return;
        }
        if (!open && random.nextInt(25) == 0) {
            epoch++;
        }
        boolean known = state.isPresent() && state.get().producerEpoch() == epoch;
        int sequence = known ? log.activeProducersWithLastSequence().get(id) + 1 : 0;
        append(log, leaderEpoch, batch(sequence), AppendOrigin.CLIENT);
    }

    private void end(UnifiedLog log, int leaderEpoch) {
        boolean abort = random.nextBoolean();
        boolean fenced = abort && random.nextInt(6) == 0;
        if (transactionVersion == 2 || fenced) {
            epoch++;
        }
        var marker = new EndTransactionMarker(abort ? ControlRecordType.ABORT : ControlRecordType.COMMIT, leaderEpoch);
        append(log, leaderEpoch, MemoryRecords.withEndTransactionMarker(clock.milliseconds(), id, epoch, marker), AppendOrigin.COORDINATOR);
    }

    private void append(UnifiedLog log, int leaderEpoch, MemoryRecords records, AppendOrigin origin) {
        log.appendAsLeader(records, leaderEpoch, origin, BUFFERS, VerificationGuard.SENTINEL, transactionVersion);
    }

    private MemoryRecords batch(int sequence) {
        var records = new SimpleRecord[1 + random.nextInt(5)];
        for (int i = 0; i < records.length; i++) {
            long timestamp = stamps ? clock.milliseconds() - random.nextInt(disorderMs) : RecordBatch.NO_TIMESTAMP;
            byte[] value = random.nextInt(5) == 0 ? null : bytes("v".repeat(random.nextInt(40)));
            records[i] = new SimpleRecord(timestamp, bytes("k" + random.nextInt(keys)), value);
        }
        if (kind == Kind.PLAIN) {
            return MemoryRecords.withRecords(compression, records);
        }
        return MemoryRecords.withRecords(RecordBatch.MAGIC_VALUE_V2, 0, compression, TimestampType.CREATE_TIME,
            id, epoch, sequence, RecordBatch.NO_PARTITION_LEADER_EPOCH, kind == Kind.TRANSACTIONAL, records);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
