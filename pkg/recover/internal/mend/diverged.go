package mend

import "errors"

// Diverged reports whether a repair failed because the replica is another log.
func Diverged(err error) bool { return errors.Is(err, errDiverged) }
