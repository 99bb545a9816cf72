package layout

import "logtool/pkg/internal/source"

// ErasedFile is an empty file in StateDir. It says that records were erased from a
// log which is not compacted, so a batch that lacks some is no sign of a cleaner.
const ErasedFile = "erased"

// Erased reports whether the partition has that file. A failure to tell counts as no.
func (l *Listing) Erased() bool {
	if !l.Has(StateDir) {
		return false
	}
	found, _ := source.Exists(l.Source, StatePath(l.Dir, ErasedFile))
	return found
}
