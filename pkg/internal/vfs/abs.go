package vfs

import (
	"os"
	"path/filepath"
	"strings"

	"logtool/pkg/internal/source"
)

// Abs is a path that names the same file after the working directory has changed.
func Abs(path string) (string, error) {
	if _, remote := source.ParseURL(path); remote || filepath.IsAbs(path) {
		return path, nil
	}
	if !strings.HasPrefix(filepath.Clean(path), "..") {
		return filepath.Abs(path)
	}
	here, err := os.Getwd() // which may be a link, and ".." leads from its target
	return filepath.Join(Host.Real(here), path), err
}
