//go:build !purego

package crc32c

import "golang.org/x/sys/cpu"

var canFold = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VPCLMULQDQ && cpu.X86.HasSSE42

//go:noescape
func fold(sum uint32, data []byte) uint32

//go:noescape
func foldBatches(data []byte) int
