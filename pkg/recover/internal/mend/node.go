package mend

import (
	"cmp"
	"fmt"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
)

// nodeRemedy gives the repair of a file by which a log directory belongs to a node.
func nodeRemedy(f *check.Finding) *remedy {
	switch fact := f.Fact.(type) {
	case check.WrongMeta:
		if m := fact.Want; fact.Settled() {
			text := fmt.Sprintf("write cluster id %s, node id %s and directory id %s", m.ClusterID, m.NodeID, cmp.Or(m.DirectoryID, "none: the broker makes one"))
			if old := fact.Has.ClusterID; old != "" && old != m.ClusterID {
				text += "; the cluster id was " + old
			}
			return writes(f, "write", text, checkpoint.FormatMeta(m))
		}
	case check.BadBootstrap:
		if fact.Spare {
			return removes(f, false, "remove it: the metadata log has the feature levels")
		}
	}
	return nil
}

func (p *draft) mendQuorumState(f *check.Finding) *remedy {
	if !p.held {
		p.warn("without its quorum-state the node forgets its vote, and could vote twice in one election. Start it while the other controllers have a leader, if there are others")
	}
	return removes(f, false, "remove it: the node writes a new one")
}

func mendReadOffset(f *check.Finding, o check.WrongReadOffset) *remedy {
	text := fmt.Sprintf("set it to %d, the journal's last offset", o.Want)
	if o.Fault != nil {
		text = fmt.Sprintf("set it to %d, before the journal's start: Graylog may process messages a second time", o.Want)
	}
	return writes(f, "write", text, checkpoint.FormatReadOffset(o.Want))
}
