package cluster

import (
	"context"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

// Compacted lists the topics that a log directory shows to be compacted, in its
// metadata log or its cleaner checkpoint. logDir may be "".
func Compacted(logDir string) (map[string]bool, error) {
	compacted := map[string]bool{"__consumer_offsets": true, "__transaction_state": true}
	if logDir == "" {
		return compacted, nil
	}
	data, err := vfs.ReadOptional(filepath.Join(logDir, checkpoint.Cleaner))
	if err != nil {
		return nil, err
	}
	lines, _ := checkpoint.ParseOffsets(data) // the sound ones will do
	for _, line := range lines {
		compacted[line.Topic] = true
	}
	topics, err := Read(context.Background(), filepath.Join(logDir, layout.MetadataTopic+"-0"))
	if err != nil && !vfs.Missing(err) {
		return nil, err
	}
	for name, topic := range topics {
		compacted[name] = compacted[name] || topic.Compacted
	}
	return compacted, nil
}
