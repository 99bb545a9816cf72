//go:build !purego

package escape

// kernels are those that this processor can run.
func kernels() (all []kernel) {
	if hasAVX2() {
		all = append(all, kernel{"AVX2", 32, escapeAVX2})
	}
	if hasAVX512() {
		all = append(all, kernel{"AVX512", 0, escapeAVX512})
	}
	return all
}
