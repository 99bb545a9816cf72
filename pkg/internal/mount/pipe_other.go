//go:build !linux

package mount

import "io"

// widen does nothing: only Linux lets a pipe grow.
func widen(io.Reader) {}
