//go:build !amd64 || purego

package escape

// vector leaves all the text to portable.
func vector(_, _ []byte) (read, written int, ascii bool) { return 0, 0, true }
