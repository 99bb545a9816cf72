package schema

import "encoding/base64"

// Record is a pointer to one of the structs below. After its Version, each has
// the fields of its table, in order. A null is nil. Decoding gives a field that
// the record lacks Kafka's default, which is the zero value unless noted.
type Record interface{ version() int }

// Version is the version in which a record was read, or is to be written.
type Version int16

func (v Version) version() int { return int(v) }

// UUID is the id of a topic, a directory or a broker's process.
type UUID [16]byte

// String gives the id as Kafka prints it.
func (id UUID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// The records that have structs, by type.
var (
	typedMetadata = []Record{
		0: (*RegisterBrokerRecord)(nil), 1: (*UnregisterBrokerRecord)(nil), 2: (*TopicRecord)(nil), 3: (*PartitionRecord)(nil),
		4: (*ConfigRecord)(nil), 5: (*PartitionChangeRecord)(nil), 9: (*RemoveTopicRecord)(nil), 12: (*FeatureLevelRecord)(nil),
		15: (*ProducerIdsRecord)(nil), 17: (*BrokerRegistrationChangeRecord)(nil),
		23: (*BeginTransactionRecord)(nil), 24: (*EndTransactionRecord)(nil), 25: (*AbortTransactionRecord)(nil),
	}
	typedControls = []Record{2: (*LeaderChange)(nil), (*SnapshotHeader)(nil), (*SnapshotFooter)(nil), (*KRaftVersion)(nil), (*Voters)(nil)}
)

// The records of the metadata log.
type (
	TopicRecord struct {
		Version
		Name    string
		TopicID UUID
	}
	RemoveTopicRecord struct {
		Version
		TopicID UUID
	}
	PartitionRecord struct {
		Version
		PartitionID                                     int32
		TopicID                                         UUID
		Replicas, ISR, RemovingReplicas, AddingReplicas []int32
		Leader                                          int32
		LeaderRecoveryState                             int8
		LeaderEpoch, PartitionEpoch                     int32
		Directories                                     []UUID
		EligibleLeaderReplicas, LastKnownELR            []int32
	}
	// In a PartitionChangeRecord a nil list is unchanged.
	PartitionChangeRecord struct {
		Version
		PartitionID                                int32
		TopicID                                    UUID
		ISR                                        []int32
		Leader                                     int32 // −2 if unchanged
		Replicas, RemovingReplicas, AddingReplicas []int32
		LeaderRecoveryState                        int8 // −1 if unchanged
		Directories                                []UUID
		EligibleLeaderReplicas, LastKnownELR       []int32
	}
	ConfigRecord struct {
		Version
		ResourceType       int8
		ResourceName, Name string
		Value              *string // nil deletes the setting
	}
	RegisterBrokerRecord struct {
		Version
		BrokerID                     int32
		IsMigratingZkBroker          bool
		IncarnationID                UUID
		BrokerEpoch                  int64
		EndPoints                    []BrokerEndpoint
		Features                     []BrokerFeature
		Rack                         *string
		Fenced, InControlledShutdown bool
		LogDirs, CordonedLogDirs     []UUID
	}
	UnregisterBrokerRecord struct {
		Version
		BrokerID    int32
		BrokerEpoch int64
	}
	BrokerRegistrationChangeRecord struct {
		Version
		BrokerID                     int32
		BrokerEpoch                  int64
		Fenced, InControlledShutdown int8
		LogDirs, CordonedLogDirs     []UUID
	}
	FeatureLevelRecord struct {
		Version
		Name         string
		FeatureLevel int16
	}
	ProducerIdsRecord struct {
		Version
		BrokerID                    int32
		BrokerEpoch, NextProducerID int64
	}
	BeginTransactionRecord struct {
		Version
		Name *string
	}
	EndTransactionRecord   struct{ Version }
	AbortTransactionRecord struct {
		Version
		Reason *string
	}
)

// The control records of the metadata log and its snapshots.
type (
	LeaderChange struct {
		Version
		LeaderID               int32
		Voters, GrantingVoters []VoterKey
	}
	SnapshotHeader struct {
		Version
		LastContainedLogTimestamp int64
	}
	SnapshotFooter struct{ Version }
	KRaftVersion   struct {
		Version
		KRaftVersion int16
	}
	Voters struct {
		Version
		Voters []Voter
	}
)

// The parts of records.
type (
	BrokerEndpoint struct {
		Name, Host       string
		Port             uint16
		SecurityProtocol int16
	}
	BrokerFeature struct {
		Name                                     string
		MinSupportedVersion, MaxSupportedVersion int16
	}
	VoterKey struct {
		VoterID          int32
		VoterDirectoryID UUID
	}
	Voter struct {
		VoterID             int32
		VoterDirectoryID    UUID
		Endpoints           []VoterEndpoint
		KRaftVersionFeature struct{ MinSupportedVersion, MaxSupportedVersion int16 }
	}
	VoterEndpoint struct {
		Name, Host string
		Port       uint16
	}
)
