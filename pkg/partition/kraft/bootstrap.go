package kraft

import (
	"context"
	"errors"

	"logtool/pkg/internal/source"
)

// MetadataVersion names the feature whose level says which records a log may hold.
const MetadataVersion = "metadata.version"

// Proposed gives the feature levels in a snapshot that formatting wrote, or none
// if it is missing or damaged.
func Proposed(ctx context.Context, t source.Tree, path string) (map[string]int16, error) {
	m := newReplay()
	damage, err := CheckSnapshot(ctx, t, path, m.batch)
	if source.Missing(err) {
		return nil, nil
	} else if damage != nil {
		return nil, err
	}
	return m.Features, err
}

// CheckBootstrap returns why a node would refuse a bootstrap.checkpoint, if it would.
func CheckBootstrap(ctx context.Context, t source.Tree, path string) (fault, err error) {
	m := newReplay()
	damage, err := CheckSnapshot(ctx, t, path, m.batch)
	switch {
	case err != nil:
		return nil, err
	case damage != nil && !errors.Is(damage.Cause, errNoFooter):
		return damage.Cause, nil
	case !m.Bootstrapped() && m.Unread == 0:
		return errors.New("it does not set " + MetadataVersion), nil
	}
	return nil, nil
}

// Bootstrapped reports whether the log has the feature levels that a cluster begins with.
func (m *Image) Bootstrapped() bool { return m != nil && m.Features[MetadataVersion] > 0 }
