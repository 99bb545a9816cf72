//go:build !linux

package vfs

func liesOn(_, _ string) bool { return false }
