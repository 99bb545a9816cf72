//go:build !purego

package escape

import "golang.org/x/sys/cpu"

func hasAVX2() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT }

func hasAVX512() bool { return cpu.X86.HasAVX512VBMI2 && cpu.X86.HasAVX512BW && hasAVX2() }

// vector runs the best kernel that the processor has. A kernel escapes the start of
// src into dst, and tells whether that much is ASCII. It stops short of a byte
// that takes the form \u00XX, and does nothing unless dst has twice the length of
// src and 128 bytes more.
func vector(dst, src []byte) (read, written int, ascii bool) {
	switch {
	case hasAVX512():
		return escapeAVX512(dst, src)
	case hasAVX2():
		return escapeAVX2(dst, src)
	}
	return 0, 0, true
}

// QuickASCII appends b and reports true only if that is ASCII, in one pass. It also
// says no to short text, when dst has no room, and without vector instructions.
func QuickASCII(dst, b []byte) ([]byte, bool) {
	if cpu.X86.HasAVX2 && copyASCIIAVX2(dst[len(dst):cap(dst)], b) {
		return dst[:len(dst)+len(b)], true
	}
	return dst, false
}
