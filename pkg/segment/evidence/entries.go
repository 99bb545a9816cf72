package evidence

import (
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

// ProducersIn reads the file at path, whatever its name, as a producer snapshot.
func ProducersIn(t source.Tree, path string) (Witness[[]checkpoint.Producer], error) {
	return hear(t, path, checkpoint.ParseSnapshot)
}

// EpochsIn reads it as a leader-epoch checkpoint.
func EpochsIn(t source.Tree, path string) (Witness[[]checkpoint.Epoch], error) {
	return hear(t, path, checkpoint.ParseEpochs)
}

// OffsetsIn reads it as one of a log directory's checkpoints.
func OffsetsIn(t source.Tree, path string) (Witness[[]checkpoint.Offset], error) {
	return hear(t, path, checkpoint.ParseOffsets)
}

// TopicIDIn reads it as a partition.metadata.
func TopicIDIn(t source.Tree, path string) (Witness[string], error) {
	return hear(t, path, checkpoint.ParseTopicID)
}
