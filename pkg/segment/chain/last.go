package chain

import (
	"fmt"
	"math/bits"
	"slices"

	"logtool/pkg/internal/checkpoint"
)

// judgeLast judges the log's last batch if a gap lies before it. It has only one
// neighbour, so other files must testify that it belongs right after that. The
// result is where the log then ends; 0 if the batch stands where it should.
func (c *court) judgeLast(kept []bool) int64 {
	i, next := len(c.items)-1, c.Floor
	if i < 0 || c.Ceiling > 0 || c.Base < 0 || !kept[i] || i > 0 && !kept[i-1] {
		return 0
	}
	if i > 0 {
		next = c.items[i-1].LastOffset + 1
	}
	it := &c.items[i]
	if it.BaseOffset == next {
		return 0
	}
	want, indexed, newest := next+it.Span(), int64(-1), c.Acknowledged
	if n := c.Offsets.Len(); n > 0 {
		indexed = c.Offsets.At(n - 1).Offset
	}
	if n := c.Times.Len(); n > 0 {
		indexed = max(indexed, c.Times.At(n-1).Offset)
	}
	exact := indexed == want-1 && it.BaseOffset >= want
	for _, snapshot := range c.Snapshots {
		newest, exact = max(newest, snapshot.Offset), exact || slices.ContainsFunc(snapshot.Claims, func(p checkpoint.Producer) bool {
			return p.ID == it.ProducerID && p.LastOffset == want-1 && int64(p.LastSequence) == int64(it.BaseSequence)+it.Span()-1
		})
	}
	// The rest may merely lag, so it counts only for what one flipped bit explains.
	if !exact && (max(newest, indexed+1) != want || want == it.BaseOffset && !c.Closed || bits.OnesCount64(uint64(it.BaseOffset^next)) != 1) {
		return 0
	}
	kept[i], c.refuted[i] = false, fmt.Errorf("the last batch claims offset %d, but the indexes, snapshots or checkpoints end the log at %d", it.BaseOffset, want)
	return want
}
