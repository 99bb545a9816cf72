//go:build !linux

package vfs

import "logtool/pkg/internal/source"

// asOwner cannot choose an owner here; SetAttr gives one afterwards.
func asOwner(_ source.Info, create func() error) error { return create() }
