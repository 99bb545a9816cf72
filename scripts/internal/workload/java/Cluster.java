import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Two brokers that stop in the same way. */
final class Cluster {
    private final List<LogDir> brokers;
    private final Metadata metadata;
    private final boolean deleting;

    /** If deleting, they stop before they have removed their .deleted files. */
    Cluster(Path out, boolean clean, boolean deleting) throws IOException {
        String name = (clean ? "stopped" : "killed") + (deleting ? "-deleting" : "");
        brokers = List.of(new LogDir(out.resolve(name + ".1"), 1, clean), new LogDir(out.resolve(name + ".2"), 2, clean));
        metadata = new Metadata(brokers);
        this.deleting = deleting;
    }

    void add(History history) throws IOException {
        metadata.addTopic(history.leader().topic, brokers.get(history.replicas.indexOf(history.leader())).node, history.epoch());
        for (int i = 0; i < brokers.size(); i++) {
            Replica replica = history.replicas.get(i);
            if (!deleting) {
                replica.tasks.runDelayed();
            }
            brokers.get(i).add(replica);
        }
    }

    void finish(Path scratch) throws Exception {
        for (LogDir broker : brokers) {
            metadata.write(broker, scratch);
            broker.finish();
        }
    }
}
