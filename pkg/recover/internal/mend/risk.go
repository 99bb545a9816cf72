package mend

import (
	"logtool/pkg/internal/layout"
	"math/bits"
)

// Risks is a set of things that a repair does only if it is allowed to.
type Risks uint8

// The risks.
const (
	InternalLoss Risks = 1 << iota
	ExposedDamage
	StaleMarker
	TrimCompacted
	TrimTiered
	StaleMetadata
	MissingPartitions
	// metadataLoss has no name, since nothing is to advise it.
	metadataLoss

	// Forced is what --force allows.
	Forced = ^StaleMarker
)

// RiskNames names them, in order.
var RiskNames = []string{"internal-loss", "exposed-damage", "stale-marker", "trim-compacted", "trim-tiered", "stale-metadata", "missing-partitions"}

// Has reports whether the set holds a risk.
func (r Risks) Has(risk Risks) bool { return r&risk != 0 }

// Flag allows one risk.
func (r Risks) Flag() string { return "--allow " + RiskNames[bits.TrailingZeros8(uint8(r))] }

// mayDrop reports whether offsets may go from this topic, and refuses if not.
func (p *draft) mayDrop() bool {
	switch {
	case p.Topic == layout.MetadataTopic && !p.allowed.Has(metadataLoss):
		p.refuse("dropping offsets from the metadata log can stop the node or lose topics. Fill it from another node's copy with --from-replica")
	case p.Internal() && !p.allowed.Has(InternalLoss):
		p.refuse("dropping offsets from %s can keep a broker's groups or transactions from loading; a replica is the safe way. To do it anyway, add %s", p.Topic, InternalLoss.Flag())
	}
	return !p.held
}
