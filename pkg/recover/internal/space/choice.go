package space

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

// Choice picks the oldest segments of a disk. Partitions may be offered concurrently.
type Choice struct {
	// Before has the bound of each partition that may be trimmed, by its directory.
	Before map[string]int64
	// Short means that too little could be taken.
	Short bool

	device  uint64
	allowed mend.Risks

	mu        sync.Mutex
	offers    []offer
	obstacles map[string]*holding // by their words
	cautions  map[string]string   // what to say of a partition, if it is trimmed
}

// offer is a segment that may go.
type offer struct {
	dir            string
	age, end, size int64 // age is the newest time in it, or in one before it
}

type holding struct {
	bytes int64
	names []string
}

// NewChoice takes only from partitions on one device.
func NewChoice(device uint64, allowed mend.Risks) *Choice {
	return &Choice{Before: map[string]int64{}, device: device, allowed: allowed, obstacles: map[string]*holding{}, cautions: map[string]string{}}
}

// Offer adds a partition.
func (c *Choice) Offer(d *check.Diagnosis) {
	spare, err := mend.Trimmable(d, c.allowed)
	offers, agesErr := offersOf(d, spare.Segments)
	info, statErr := d.Source.Stat(d.Dir)
	why := map[mend.Risks]string{
		0:                  "in active segments",
		mend.InternalLoss:  "in Kafka's own topics",
		mend.TrimCompacted: "in compacted topics, which need " + mend.TrimCompacted.Flag() + " on the partition",
		mend.TrimTiered:    "in topics that look tiered, which need " + mend.TrimTiered.Flag() + " on the partition",
	}[spare.Risk]
	if err := cmp.Or(err, agesErr, statErr); err != nil {
		offers, why = nil, fmt.Sprintf("where it cannot be trimmed (%v)", err)
	} else if info.Device != c.device {
		offers, why = nil, "on other disks"
	} else if spare.Risk == 0 && len(offers) < len(d.Segments)-1 {
		why = "from a segment of an unknown format on"
	}
	var stays int64
	for _, s := range d.Segments[len(offers):] {
		stays += s.Size
	}
	beside := &explainer{Diagnosis: d}
	_ = beside.explainUndo() // only to name it

	c.mu.Lock()
	defer c.mu.Unlock()
	c.hold(why, d.Dir, stays)
	c.hold("undo data, which logtool undo --discard frees", d.Dir, beside.usage.Bytes)
	if c.offers = append(c.offers, offers...); len(offers) > 0 {
		c.Before[d.Dir], c.cautions[d.Dir] = 0, caution(d)
	}
}

func (c *Choice) hold(why, dir string, bytes int64) {
	if bytes > 0 {
		h := cmp.Or(c.obstacles[why], new(holding))
		h.bytes, h.names, c.obstacles[why] = h.bytes+bytes, append(h.names, filepath.Base(dir)), h
	}
}

// offersOf dates segments. One with a record from the future goes by its file,
// or it would keep its whole partition from its turn.
func offersOf(d *check.Diagnosis, segments []*check.Segment) (offers []offer, _ error) {
	var age int64
	for _, s := range segments {
		newest := s.MaxTimestamp
		if newest < 0 || newest > time.Now().UnixMilli() {
			info, err := d.Source.Stat(s.Holder)
			if newest = info.ModTime.UnixMilli(); err != nil {
				return nil, err
			}
		}
		age = max(age, newest)
		offers = append(offers, offer{d.Dir, age, s.Ceiling, s.Size})
	}
	return offers, nil
}

func caution(d *check.Diagnosis) string {
	image, _ := d.Metadata() // Trimmable has reported any failure
	if image.TopicID(d.Topic) == "" {
		return "no whole metadata log tells whether these are compacted or tiered, so only the checkpoints were asked (--metadata names one)"
	} else if r := d.Retention(image); r.Millis < 0 && r.Bytes < 0 && !d.Settings().Compacted {
		return "these are set to keep their records for ever"
	}
	return ""
}

// Take picks segments, oldest first, until they hold so many bytes.
func (c *Choice) Take(bytes int64) {
	slices.SortFunc(c.offers, func(a, b offer) int {
		return cmp.Or(cmp.Compare(a.age, b.age), cmp.Compare(a.dir, b.dir), cmp.Compare(a.end, b.end))
	})
	for _, o := range c.offers {
		if bytes > 0 {
			c.Before[o.dir], bytes = o.end, bytes-o.size
		}
	}
	c.Short = bytes > 0
}

// Warnings tell of the partitions that were picked.
func (c *Choice) Warnings() (warnings []string) {
	names := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(c.Before)) {
		if text := c.cautions[dir]; text != "" && c.Before[dir] > 0 {
			names[text] = append(names[text], filepath.Base(dir))
		}
	}
	for _, text := range slices.Sorted(maps.Keys(names)) {
		warnings = append(warnings, say.Few(names[text])+": "+text)
	}
	return warnings
}

// Obstacles says where the bytes are that could not be picked, most first.
func (c *Choice) Obstacles() string {
	var parts []string
	for _, why := range slices.SortedFunc(maps.Keys(c.obstacles), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.obstacles[b].bytes, c.obstacles[a].bytes), cmp.Compare(a, b))
	}) {
		h := c.obstacles[why]
		parts = append(parts, fmt.Sprintf("%s is %s (%s)", size(h.bytes), why, say.Few(slices.Sorted(slices.Values(h.names)))))
	}
	return strings.Join(parts, "; ")
}
