//go:build !linux

package mount

import "logtool/pkg/internal/source"

// visit does nothing: only on Linux is the page cache put back as it was.
func visit(f source.File, _ int64) source.File { return f }
