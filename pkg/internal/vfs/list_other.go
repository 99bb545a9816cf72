//go:build !linux

package vfs

import "logtool/pkg/internal/source"

func listDirect(string, func([]source.Entry)) ([]source.Entry, bool) { return nil, false }
