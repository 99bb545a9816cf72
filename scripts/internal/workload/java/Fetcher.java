import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.server.common.OffsetAndEpoch;
import org.apache.kafka.server.storage.log.FetchIsolation;
import org.apache.kafka.server.storage.log.UnexpectedAppendOffsetException;
import org.apache.kafka.storage.internals.log.LogStartOffsetIncrementReason;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/** Replication from a leader to a follower, one request at a time. */
record Fetcher(UnifiedLog leader, int leaderEpoch, Replica follower) {
    /** Returns false if the follower had to truncate or start over instead. */
    boolean fetch(int maxBytes) throws IOException {
        if (!align()) {
            return false;
        }
        long offset = follower.log.logEndOffset();
        leader.maybeIncrementHighWatermark(leader.maybeConvertToOffsetMetadata(offset));
        if (leader.read(offset, maxBytes, FetchIsolation.LOG_END, true).records instanceof FileRecords file) {
            var buffer = ByteBuffer.allocate(file.sizeInBytes());
            file.readInto(buffer, 0);
            append(MemoryRecords.readableRecords(buffer));
        }
        follower.log.maybeUpdateHighWatermark(leader.highWatermark());
        follower.log.maybeIncrementLogStartOffset(leader.logStartOffset(), LogStartOffsetIncrementReason.LeaderOffsetIncremented);
        return true;
    }

    private boolean align() {
        long end = follower.log.logEndOffset();
        if (end < leader.logStartOffset()) {
            follower.startOverAt(leader.logStartOffset());
            return false;
        }
        int epoch = follower.log.latestEpoch().orElse(-1);
        OffsetAndEpoch theirs = leader.endOffsetForEpoch(epoch).orElse(new OffsetAndEpoch(leader.logEndOffset(), epoch));
        if (theirs.epoch() == epoch && theirs.offset() >= end) {
            return true;
        }
        long ours = follower.log.endOffsetForEpoch(theirs.epoch()).map(OffsetAndEpoch::offset).orElse(end);
        follower.truncateTo(Math.min(theirs.offset(), ours));
        return false;
    }

    private void append(MemoryRecords records) {
        try {
            follower.log.appendAsFollower(records, leaderEpoch);
        } catch (UnexpectedAppendOffsetException e) {
            // The leader's log starts inside this batch. Or the replicas have forked, and the follower is wiped.
            boolean empty = follower.log.logEndOffset() == follower.log.logStartOffset();
            follower.startOverAt(empty ? e.firstOffset : leader.logStartOffset());
            if (empty) {
                follower.log.appendAsFollower(records, leaderEpoch);
            }
        }
    }
}
