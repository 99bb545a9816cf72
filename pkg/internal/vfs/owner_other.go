//go:build !linux

package vfs

// asOwner cannot choose an owner here; SetAttr gives one afterwards.
func asOwner(_ Info, create func() error) error { return create() }
