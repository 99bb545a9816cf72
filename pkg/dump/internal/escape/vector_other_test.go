//go:build !amd64 || purego

package escape

func kernels() []kernel { return nil }
