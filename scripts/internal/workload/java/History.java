import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.kafka.storage.internals.log.LogStartOffsetIncrementReason;

/** The life of one partition on two brokers, drawn from a seed. It spans less than a transaction's timeout. */
final class History {
    final List<Replica> replicas;

    private final Random random;
    private final Clock clock = new Clock();
    private final Topic topic;
    private final List<Producer> producers = new ArrayList<>();
    private Replica leader;
    private Replica follower;
    private int epoch = -1;
    private int followerAwayFor;

    History(long seed, Path scratch) throws IOException {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        topic = Topic.draw(seed, random);
        leader = new Replica(scratch.resolve("1"), topic, clock);
        follower = new Replica(scratch.resolve("2"), topic, clock);
        replicas = List.of(leader, follower);
        for (int i = 1 + random.nextInt(5); i > 0; i--) {
            var kind = topic.transactionVersion() > 0 && (i == 1 || random.nextInt(3) > 0)
                ? Producer.Kind.TRANSACTIONAL
                : random.nextBoolean() ? Producer.Kind.PLAIN : Producer.Kind.IDEMPOTENT;
            producers.add(new Producer(kind, seed * 10 + i, topic, random, clock));
        }
    }

    Replica leader() {
        return leader;
    }

    int epoch() {
        return epoch;
    }

    void play() throws IOException, GeneralSecurityException {
        beginEpoch();
        for (int steps = 10 + random.nextInt(240); steps > 0; steps--) {
            step(replicas.get(random.nextInt(2)));
            clock.sleep(random.nextInt(2000));
            replicas.forEach(replica -> replica.tasks.runPrompt());
        }
        if (topic.uncleanElections()) {
            settle();
        }
        if (random.nextInt(8) == 0) {
            empty();
        }
    }

    private void step(Replica either) throws IOException, GeneralSecurityException {
        int draw = random.nextInt(100);
        if (draw < 45) {
            produce();
        } else if (draw < 68) {
            replicate();
        } else if (draw < 80) {
            either.clean(random.nextInt(4) == 0 ? 8 : 256);
        } else if (draw < 85) {
            either.log.deleteOldSegments();
            either.log.removeExpiredProducers(clock.milliseconds());
        } else if (draw < 90) {
            either.checkpoint();
        } else if (draw < 92) {
            either.tasks.runDelayed();
        } else if (draw < 95) {
            restart(either);
        } else if (draw < 98) {
            elect();
        } else if (draw < 99) {
            followerAwayFor = random.nextInt(15);
        } else if (random.nextBoolean()) {
            deleteRecords(random.nextLong(leader.log.highWatermark() + 1));
        }
        if (followerAwayFor > 0) {
            acknowledgeAll();
        }
    }

    private void produce() {
        for (int batches = 1 + random.nextInt(6); batches > 0; batches--) {
            producers.get(random.nextInt(producers.size())).step(leader.log, epoch);
        }
    }

    private void replicate() throws IOException {
        if (followerAwayFor > 0) {
            followerAwayFor--;
            return;
        }
        for (int fetches = 1 + random.nextInt(3); fetches > 0; fetches--) {
            fetch();
        }
    }

    /** A fetch stays within a segment's size, as a broker's does. */
    private boolean fetch() throws IOException {
        return new Fetcher(leader.log, epoch, follower).fetch(200 + random.nextInt(1800));
    }

    private void catchUp() throws IOException {
        followerAwayFor = 0;
        for (int fetches = 0; !fetch() || follower.log.logEndOffset() < leader.log.highWatermark(); fetches++) {
            if (fetches == 1000) {
                return; // an unclean election left the leader with a gap at its end
            }
        }
    }

    private void restart(Replica replica) throws IOException {
        replica.restart(random.nextBoolean());
        if (replica == leader) {
            beginEpoch();
        }
    }

    /** The old leader may be left with batches that it has to truncate. */
    private void elect() throws IOException {
        if (!topic.uncleanElections()) {
            catchUp();
        }
        if (random.nextBoolean()) {
            produce();
        }
        Replica old = leader;
        leader = follower;
        follower = old;
        beginEpoch();
    }

    private void beginEpoch() {
        epoch += 1 + random.nextInt(5) / 4;
        leader.log.assignEpochStartOffset(epoch, leader.log.logEndOffset());
    }

    private void acknowledgeAll() throws IOException {
        leader.log.maybeIncrementHighWatermark(leader.log.logEndOffsetMetadata());
    }

    private void deleteRecords(long before) {
        leader.log.maybeIncrementLogStartOffset(before, LogStartOffsetIncrementReason.ClientRecordDeletion);
    }

    /**
     * An unclean election can truncate a log into a gap that compaction left. Until the next append,
     * its checkpoints lie past its last batch, which no file can tell from a lost tail.
     */
    private void settle() throws IOException {
        produce();
        acknowledgeAll();
        catchUp();
        replicas.forEach(Replica::checkpoint);
    }

    /** Lets all records age out, or deletes them. */
    private void empty() throws IOException {
        acknowledgeAll();
        catchUp();
        if (random.nextBoolean()) {
            deleteRecords(leader.log.highWatermark());
        }
        fetch();
        clock.sleep(120_000);
        for (Replica replica : replicas) {
            replica.log.deleteOldSegments();
        }
    }
}
