package kraft

import (
	"cmp"
	"context"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/evidence"
)

// Compacted lists the topics that a log directory shows to be compacted, in its
// metadata log or its cleaner checkpoint. logDir may be "".
func Compacted(t source.Tree, logDir string, files *evidence.LogDir) (map[string]bool, error) {
	compacted := map[string]bool{"__consumer_offsets": true, "__transaction_state": true}
	if logDir == "" {
		return compacted, nil
	}
	for _, line := range files.Checkpoints[checkpoint.Cleaner].Claims {
		compacted[line.Topic] = true
	}
	image, err := ReadImage(context.Background(), t, filepath.Join(logDir, layout.MetadataLog))
	if err != nil && !source.Missing(err) {
		return nil, err
	}
	for name := range cmp.Or(image, new(Image)).Topics {
		compacted[name] = compacted[name] || image.Settings(name, files.Meta.Claims.Node()).Compacted
	}
	return compacted, nil
}
