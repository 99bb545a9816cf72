//go:build !amd64 || purego

package crc32c

const canFold = false

func fold(sum uint32, data []byte) uint32 { return plain(sum, data) }

func foldBatches(data []byte) int { return plainBatches(data) }
