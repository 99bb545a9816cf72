//go:build !linux

package vfs

import "logtool/pkg/internal/source"

func listDirect(string) ([]source.Entry, bool) { return nil, false }
