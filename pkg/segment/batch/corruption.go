package batch

import "fmt"

// CorruptionError says that bytes of a file are not the batch they should be,
// or with no length that batches are missing there.
// A failure to read the file is never one.
type CorruptionError struct {
	Path     string
	Position int64
	Length   int64
	Cause    error
}

func (e *CorruptionError) Error() string {
	if e.Length == 0 {
		return fmt.Sprintf("%s: position %d: %v", e.Path, e.Position, e.Cause)
	}
	return fmt.Sprintf("%s: %d damaged bytes at position %d: %v", e.Path, e.Length, e.Position, e.Cause)
}

func (e *CorruptionError) Unwrap() error { return e.Cause }
