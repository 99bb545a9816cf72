package check

import (
	"cmp"
	"slices"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is one thing that is wrong, or worth knowing. One with no code is
// sound, and only to be written anew.
type Finding struct {
	Code             string
	Severity         Severity
	Path             string
	Position, Length *int64
	First, Last      *int64 // offsets
	PastEnd          bool   // it follows from where the log ends
	Stray            bool   // a start would turn the partition into one
	Bytes            *int64 // of a set-aside directory
	Fact             Fact
}

// Fact is what a check found: one type for each thing that can be wrong. Repairs
// go by the type and its fields. The words are made last, for people.
type Fact interface {
	// words leaves out what is usual for the code. p is nil outside a partition.
	words(p *Diagnosis, f *Finding) Words
}

// Words tell of a finding: what it is, what a broker would do, and what to run.
type Words struct{ Message, Broker, Fix string }

// Tell words a finding of p, or with a nil p one of a log directory.
func Tell(p *Diagnosis, f *Finding) Words {
	w := f.Fact.words(p, f)
	w.Broker = cmp.Or(w.Broker, Codes[Rank(f.Code)].broker)
	return w
}

func (f *Finding) at(position, length int64) *Finding {
	f.Position, f.Length = &position, &length
	return f
}

func (p *Diagnosis) add(code string, severity Severity, path string, fact Fact) *Finding {
	f := &Finding{Code: code, Severity: severity, Path: path, Fact: fact}
	p.Findings = append(p.Findings, f)
	return f
}

// The codes.
const (
	TornTail           = "torn-tail"
	DamagedRange       = "damaged-range"
	BadOffset          = "bad-offset"
	BadEpoch           = "bad-epoch"
	BadRecords         = "bad-records"
	OffsetOverflow     = "offset-overflow"
	UnknownFormat      = "unknown-format"
	OffsetGap          = "offset-gap"
	FutureTimestamp    = "future-timestamp"
	OpenTransaction    = "open-transaction"
	IndexMissing       = "index-missing"
	IndexWrong         = "index-wrong"
	IndexPadded        = "index-padded"
	TxnIndexWrong      = "txnindex-wrong"
	SnapshotWrong      = "snapshot-wrong"
	EpochsWrong        = "epoch-checkpoint-wrong"
	CheckpointWrong    = "checkpoint-wrong"
	TopicIDWrong       = "topic-id-wrong"
	Leftover           = "leftover"
	InterruptedRepair  = "interrupted-repair"
	ForeignDirectory   = "foreign-directory"
	ForeignFile        = "foreign-file"
	DuplicatePartition = "duplicate-partition"
	Ownership          = "ownership"
	KRaftSnapshotWrong = "metadata-snapshot-wrong"
	MetadataGap        = "metadata-gap"
	MissingOffsets     = "missing-offsets"
	MissingPartition   = "missing-partition"
	SegmentMisnamed    = "segment-misnamed"
	DoubtfulBatches    = "doubtful-batches"
	MetaWrong          = "meta-properties-wrong"
	IdentityWrong      = "identity-wrong"
	QuorumStateWrong   = "quorum-state-wrong"
	BootstrapWrong     = "bootstrap-wrong"
	Unassigned         = "unassigned-partition"
	SetAside           = "set-aside"
	ReadOffsetWrong    = "read-offset-wrong"
	ReplicasForked     = "replicas-forked"
	ReplicaShort       = "replica-short"
	ReplicaHoled       = "replica-holed"
	DeposedTail        = "unacknowledged-tail"
	NodeUnseen         = "node-unseen"
)

const willNotStart = "will not start"

// Code is a kind of finding, with what a broker usually does about it.
type Code struct{ Name, broker string }

// Rank is a code's place in Codes.
func Rank(code string) int {
	return slices.IndexFunc(Codes, func(c Code) bool { return c.Name == code })
}

// Codes lists them, worst first.
var Codes = []Code{
	{InterruptedRepair, "starts, and loses no more than it would have before the repair"},
	{ReplicasForked, "serves other records after a change of leader, or truncates one side to match the other"},
	{ReplicaShort, "may elect this replica; the others then truncate to match"},
	{ReplicaHoled, "serves the records on both sides when this replica leads, and never refills the gap"},
	{SegmentMisnamed, "empties it and deletes every later segment, if it checks this one; otherwise consumers get the wrong records"},
	{MissingPartition, "makes it anew, empty; if this replica then leads, the others truncate to match"},
	{MissingOffsets, "serves the records on both sides, and no replica refills the gap"},
	{DoubtfulBatches, "serves them as this partition's"},
	{DamagedRange, "cuts the log here and deletes every later segment, if it checks this one; otherwise consumers fail here"},
	{BadOffset, "skips records in silence, deletes every later segment, or will not start"},
	{BadRecords, "serves it, and consumers fail here"},
	{UnknownFormat, "empties the file and deletes every later segment, or will not start"},
	{MetaWrong, willNotStart},
	{IdentityWrong, willNotStart},
	{QuorumStateWrong, willNotStart},
	{BootstrapWrong, willNotStart},
	{CheckpointWrong, willNotStart},
	{ReadOffsetWrong, "Graylog skips new messages until the journal has grown past that offset"},
	{Unassigned, "renames the directory to -stray"},
	{TopicIDWrong, "renames the directory to -stray and serves the partition empty"},
	{MetadataGap, willNotStart},
	{KRaftSnapshotWrong, "will not start if it loads this snapshot"},
	{ForeignDirectory, willNotStart},
	{ForeignFile, willNotStart},
	{DuplicatePartition, willNotStart},
	{TornTail, "cuts it and keeps no copy"},
	{EpochsWrong, willNotStart},
	{Ownership, "will not start, or takes the log directory offline, if it cannot read and write the file"},
	{TxnIndexWrong, "gives no warning, and read_committed consumers get aborted records"},
	{IndexWrong, "skips records in silence when it seeks"},
	{IndexMissing, "rebuilds it; without a .index it also cuts the segment at its first bad batch"},
	{IndexPadded, "rebuilds it at its next start"},
	{Leftover, "removes it at its next start"},
	{SnapshotWrong, "removes it and replays the log"},
	{BadEpoch, "may record the wrong epoch, and replicas may then truncate to the wrong offset"},
	{DeposedTail, "truncates it once this replica follows the later leader"},
	{NodeUnseen, "may elect a replica that was not compared"},
	{OffsetOverflow, "splits the segment at its next start"},
	{FutureTimestamp, "keeps this segment and all later ones until that time has passed its retention"},
	{OpenTransaction, "holds read_committed consumers at its first offset until it ends"},
	{SetAside, "loads it, and does not serve it"},
	{OffsetGap, "serves the records on both sides"},
}
