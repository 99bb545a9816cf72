package recover

import "logtool/pkg/recover/internal/check"

// The codes of findings. docs/findings.md describes them.
const (
	CodeTornTail           = check.TornTail
	CodeDamagedRange       = check.DamagedRange
	CodeBadOffset          = check.BadOffset
	CodeBadEpoch           = check.BadEpoch
	CodeBadRecords         = check.BadRecords
	CodeOffsetOverflow     = check.OffsetOverflow
	CodeUnknownFormat      = check.UnknownFormat
	CodeOffsetGap          = check.OffsetGap
	CodeFutureTimestamp    = check.FutureTimestamp
	CodeOpenTransaction    = check.OpenTransaction
	CodeIndexMissing       = check.IndexMissing
	CodeIndexWrong         = check.IndexWrong
	CodeIndexPadded        = check.IndexPadded
	CodeTxnIndexWrong      = check.TxnIndexWrong
	CodeSnapshotWrong      = check.SnapshotWrong
	CodeEpochsWrong        = check.EpochsWrong
	CodeCheckpointWrong    = check.CheckpointWrong
	CodeTopicIDWrong       = check.TopicIDWrong
	CodeLeftover           = check.Leftover
	CodeInterruptedRepair  = check.InterruptedRepair
	CodeForeignDirectory   = check.ForeignDirectory
	CodeForeignFile        = check.ForeignFile
	CodeDuplicatePartition = check.DuplicatePartition
	CodeOwnership          = check.Ownership
	CodeKRaftSnapshotWrong = check.KRaftSnapshotWrong
	CodeMetadataGap        = check.MetadataGap
	CodeMissingOffsets     = check.MissingOffsets
	CodeMissingPartition   = check.MissingPartition
	CodeSegmentMisnamed    = check.SegmentMisnamed
	CodeDoubtfulBatches    = check.DoubtfulBatches
	CodeMetaWrong          = check.MetaWrong
	CodeIdentityWrong      = check.IdentityWrong
	CodeQuorumStateWrong   = check.QuorumStateWrong
	CodeBootstrapWrong     = check.BootstrapWrong
	CodeUnassigned         = check.Unassigned
	CodeSetAside           = check.SetAside
	CodeReadOffsetWrong    = check.ReadOffsetWrong
	CodeReplicasForked     = check.ReplicasForked
	CodeReplicaShort       = check.ReplicaShort
	CodeReplicaHoled       = check.ReplicaHoled
	CodeUnacknowledgedTail = check.DeposedTail
	CodeNodeUnseen         = check.NodeUnseen
)

// Codes lists the codes of findings, worst first.
func Codes() (codes []string) {
	for _, c := range check.Codes {
		codes = append(codes, c.Name)
	}
	return codes
}
