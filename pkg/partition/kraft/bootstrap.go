package kraft

import (
	"context"
	"errors"

	"logtool/pkg/internal/source"
)

const metadataVersion = "metadata.version"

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
		return errors.New("it does not set " + metadataVersion), nil
	}
	return nil, nil
}

// Bootstrapped reports whether the log has the feature levels that a cluster begins with.
func (m *Image) Bootstrapped() bool { return m != nil && m.Features[metadataVersion] > 0 }
