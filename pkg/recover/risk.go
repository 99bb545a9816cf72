package recover

import (
	"fmt"
	"logtool/pkg/recover/internal/mend"
	"slices"
	"strings"
)

// Risks is a set of things that are refused unless they are allowed by name.
type Risks uint8

// The risks.
const (
	// InternalLoss drops offsets from an internal topic other than the metadata log.
	InternalLoss = Risks(mend.InternalLoss)
	// ExposedDamage lets a broker's next start read, and cut, damage that stays.
	ExposedDamage = Risks(mend.ExposedDamage)
	// StaleMarker changes logs and leaves the clean-shutdown file, for as long
	// as removing that would expose damage in other partitions.
	StaleMarker = Risks(mend.StaleMarker)
	// TrimCompacted trims a compacted topic.
	TrimCompacted = Risks(mend.TrimCompacted)
	// TrimTiered trims a tiered topic.
	TrimTiered = Risks(mend.TrimTiered)
	// StaleMetadata restores a copy of the metadata log that may not be the latest.
	StaleMetadata = Risks(mend.StaleMetadata)
	// MissingPartitions builds metadata in which partitions that no disk holds are empty.
	MissingPartitions = Risks(mend.MissingPartitions)
)

// ParseRisks reads the names that --allow takes.
func ParseRisks(names ...string) (risks Risks, err error) {
	for _, name := range names {
		bit := slices.Index(mend.RiskNames, name)
		if bit < 0 {
			return 0, fmt.Errorf("%q is not one of %s", name, strings.Join(mend.RiskNames, ", "))
		}
		risks |= 1 << bit
	}
	return risks, nil
}

func (w Writing) allowed() mend.Risks {
	if w.Force {
		return mend.Forced | mend.Risks(w.Allow)
	}
	return mend.Risks(w.Allow)
}
