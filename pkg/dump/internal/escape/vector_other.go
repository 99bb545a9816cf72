//go:build !amd64 || purego

package escape

// vector leaves all the text to portable.
func vector(_, _ []byte) (read, written int, ascii bool) { return 0, 0, true }

// QuickASCII appends nothing and says no: without vector instructions it would gain nothing.
func QuickASCII(dst, _ []byte) ([]byte, bool) { return dst, false }
