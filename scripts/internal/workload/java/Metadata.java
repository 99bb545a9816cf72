import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.metadata.ConfigRecord;
import org.apache.kafka.common.metadata.FeatureLevelRecord;
import org.apache.kafka.common.metadata.PartitionRecord;
import org.apache.kafka.common.metadata.RegisterBrokerRecord;
import org.apache.kafka.common.metadata.TopicRecord;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.metadata.MetadataRecordSerde;
import org.apache.kafka.raft.ElectionState;
import org.apache.kafka.raft.FileQuorumStateStore;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.apache.kafka.server.common.KRaftVersion;
import org.apache.kafka.server.common.MetadataVersion;

/** The metadata log that describes the generated topics, as brokers copy it from a controller. */
final class Metadata {
    private static final Topic TOPIC = new Topic("__cluster_metadata", Uuid.METADATA_TOPIC_ID, (short) 0, false, Map.of("segment.index.bytes", "4096"));
    private static final int CONTROLLER = 3000;
    private static final int EPOCH = 1;

    private final List<LogDir> brokers;
    private final List<SimpleRecord[]> batches = new ArrayList<>();

    Metadata(List<LogDir> brokers) {
        this.brokers = brokers;
        short level = MetadataVersion.latestProduction().featureLevel();
        add(List.of(encode(new FeatureLevelRecord().setName(MetadataVersion.FEATURE_NAME).setFeatureLevel(level), 0)));
        for (LogDir broker : brokers) {
            add(List.of(encode(new RegisterBrokerRecord().setBrokerId(broker.node).setBrokerEpoch(broker.node)
                .setIncarnationId(broker.id).setLogDirs(List.of(broker.id)), 3)));
        }
    }

    void addTopic(Topic topic, int leader, int leaderEpoch) {
        var records = new ArrayList<SimpleRecord>();
        records.add(encode(new TopicRecord().setName(topic.name()).setTopicId(topic.id()), 0));
        topic.config().forEach((name, value) -> records.add(encode(new ConfigRecord()
            .setResourceType(ConfigResource.Type.TOPIC.id()).setResourceName(topic.name()).setName(name).setValue(value), 0)));
        records.add(encode(new PartitionRecord().setTopicId(topic.id()).setPartitionId(0)
            .setReplicas(brokers.stream().map(broker -> broker.node).toList())
            .setDirectories(brokers.stream().map(broker -> broker.id).toList())
            .setIsr(List.of(leader)).setLeader(leader).setLeaderEpoch(leaderEpoch).setPartitionEpoch(leaderEpoch), 1));
        add(records);
    }

    void write(LogDir broker, Path scratch) throws IOException {
        var replica = new Replica(scratch, TOPIC, new Clock());
        for (SimpleRecord[] batch : batches) {
            replica.log.appendAsLeader(MemoryRecords.withRecords(Compression.NONE, batch), EPOCH);
        }
        Path dir = broker.path.resolve(TOPIC.partition().toString());
        replica.stop(broker.clean, dir);
        new FileQuorumStateStore(dir.resolve(FileQuorumStateStore.DEFAULT_FILE_NAME).toFile()).writeElectionState(
            ElectionState.withElectedLeader(EPOCH, CONTROLLER, Optional.empty(), Set.of(CONTROLLER)), KRaftVersion.KRAFT_VERSION_0);
    }

    private void add(List<SimpleRecord> records) {
        batches.add(records.toArray(SimpleRecord[]::new));
    }

    private static SimpleRecord encode(ApiMessage message, int version) {
        var record = new ApiMessageAndVersion(message, (short) version);
        var cache = new ObjectSerializationCache();
        var buffer = ByteBuffer.allocate(MetadataRecordSerde.INSTANCE.recordSize(record, cache));
        MetadataRecordSerde.INSTANCE.write(record, cache, new ByteBufferAccessor(buffer));
        return new SimpleRecord(new Clock().milliseconds(), buffer.array());
    }
}
