package offsets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"logtool/pkg/internal/schema"
)

// answer is what one replica says.
type answer struct {
	path          string
	groups        map[string]*Group
	doubts, notes []string
	passed        bool // the log reaches beyond the moment
	mentions      bool // it has a record of a group that was asked for
}

func (a *answer) group(name string) *Group {
	if a.groups[name] == nil {
		a.groups[name] = &Group{Name: name, Kind: "simple", Path: a.path, Offsets: []Offset{}, Pending: []Offset{}}
	}
	return a.groups[name]
}

func (a *answer) doubt(format string, args ...any) {
	a.doubts = append(a.doubts, fmt.Sprintf(format, args...))
}

// doubtAll adds a doubt that concerns every offset.
func (a *answer) doubtAll(format string, args ...any) {
	a.doubt(format, args...)
	for _, g := range a.groups {
		for i := range g.Offsets {
			g.Offsets[i].Doubtful = true
		}
	}
}

func (h *history) answer() *answer {
	a := &answer{path: h.path, passed: h.passed, groups: map[string]*Group{}}
	for _, cause := range h.losses {
		a.doubt("%v; commits may be missing there, so an offset from before it may be out of date", cause)
	}
	for k, exists := range h.kinds {
		if exists && (a.groups[k.group] == nil || k.name != "classic") { // a change of protocol has both for a moment
			a.group(k.group).Kind = k.name
		}
	}
	slots := slices.DeleteFunc(slices.Collect(maps.Values(h.slots)), func(s *slot) bool { return s == nil })
	slices.SortFunc(slots, inOrder)
	a.mentions = len(slots)+len(h.kinds) > 0
	for _, s := range slots {
		if s.now == nil || s.now.value == nil {
			continue
		}
		if o, ok := a.decode(s, *s.now); ok {
			if o.Doubtful = s.now.offset < h.lossy || s.unordered || h.mayLack(s); s.unordered {
				a.doubt("%s: the brokers' clocks ran backwards across that time, so group %q's commit for %s may be from after it", h.path, s.Group, s.name())
			}
			a.group(s.Group).Offsets = append(a.group(s.Group).Offsets, o)
		}
	}
	h.addPending(a)
	h.doubtCompacted(a, slots)
	if h.Group != "" {
		h.explain(a, slots)
	}
	return a
}

func inOrder(a, b *slot) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

func (s *slot) name() string { return fmt.Sprintf("%s-%d", s.Topic, s.Partition) }

func (a *answer) decode(s *slot, e entry) (Offset, bool) {
	c, err := schema.DecodeOffsetCommit(e.value)
	if err != nil {
		a.doubt("%s: group %q's commit for %s, at offset %d, cannot be read and is left out: %v", a.path, s.Group, s.name(), e.offset, err)
	}
	o := Offset{Topic: s.Topic, Partition: s.Partition, Offset: c.Offset, LeaderEpoch: c.LeaderEpoch, Metadata: c.Metadata, Timestamp: e.timestamp}
	if c.TopicID != (schema.UUID{}) {
		o.topicID = c.TopicID.String()
	}
	return o, err == nil
}

func (h *history) addPending(a *answer) {
	all := slices.Clone(h.undecided)
	for _, txn := range h.open {
		for s, e := range txn {
			if e.timestamp <= h.at {
				all = append(all, pending{s, e})
			}
		}
	}
	slices.SortFunc(all, func(a, b pending) int { return cmp.Or(inOrder(a.slot, b.slot), cmp.Compare(a.offset, b.offset)) })
	for _, p := range all {
		if o, ok := a.decode(p.slot, p.entry); ok {
			o.Doubtful = p.offset < h.lossy
			a.group(p.Group).Pending = append(a.group(p.Group).Pending, o)
		}
	}
}

// mayLack reports whether a later record may have had the slot's answer removed. A
// cleaner removes a key's records oldest first, so one that it has left is right.
func (h *history) mayLack(s *slot) bool {
	return s.later != nil && (s.now == nil && h.thinned || s.now != nil && s.now.offset < h.copied)
}

// doubtCompacted tells what compaction may have taken: for a later record, or along
// with a later tombstone.
func (h *history) doubtCompacted(a *answer, slots []*slot) {
	if h.At == nil || !h.thinned {
		return
	}
	lacking := slices.DeleteFunc(slices.Clone(slots), func(s *slot) bool { return !h.mayLack(s) })
	for len(lacking) > 0 {
		n, first := 0, lacking[0].later.timestamp
		for ; n < len(lacking) && lacking[n].Group == lacking[0].Group; n++ {
			first = min(first, lacking[n].later.timestamp)
		}
		a.doubt("%s: compaction may have removed what group %q had committed then for %s; the next record left for that is from %s", h.path, lacking[0].Group, few(lacking[:n]), stamp(first))
		lacking = lacking[n:]
	}
	if h.thinnedAfter {
		whole := ""
		if h.wholeFrom >= 0 {
			whole = fmt.Sprintf("; the log has every record from %s on", stamp(h.wholeFrom))
		}
		a.doubt("%s: compaction has passed over that time, so an offset that was deleted since may be missing without a trace%s", h.path, whole)
	}
}

// explain says what became of the offsets of the one group that was asked for.
func (h *history) explain(a *answer, slots []*slot) {
	deleted := slices.DeleteFunc(slices.Clone(slots), func(s *slot) bool { return s.now == nil || s.now.value != nil })
	g := cmp.Or(a.groups[h.Group], new(Group))
	note := func(format string, args ...any) {
		a.notes = append(a.notes, fmt.Sprintf("group %q", h.Group)+fmt.Sprintf(format, args...))
	}
	switch {
	case len(deleted) > 0:
		last := slices.MaxFunc(deleted, func(a, b *slot) int { return cmp.Compare(a.now.timestamp, b.now.timestamp) }).now.timestamp
		// One deletion may be several batches, a few milliseconds apart.
		const together = 1000
		deleted = slices.DeleteFunc(deleted, func(s *slot) bool { return s.now.timestamp < last-together })
		first := slices.MinFunc(deleted, func(a, b *slot) int { return cmp.Compare(a.now.timestamp, b.now.timestamp) }).now.timestamp
		note(": its offsets for %s expired or were deleted at %s; to see them, give --at %d", few(deleted), stamp(first), first-1)
	case g.Kind == "share":
		note(" is a share group, which commits no offsets: its state is in __share_group_state")
	case a.mentions && len(g.Offsets) == 0 && h.At != nil:
		note(" has no committed offset at %s", stamp(h.at))
	case a.mentions && len(g.Offsets) == 0:
		note(" has no committed offset")
	}
	if len(g.Pending) > 0 {
		note(" has commits in a transaction that had not ended; they do not count")
	}
}

func few(slots []*slot) string {
	const shown = 5
	var names []string
	for _, s := range slots[:min(len(slots), shown)] {
		names = append(names, s.name())
	}
	if len(slots) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(slots)-shown)
	}
	return strings.Join(names, ", ")
}

// stamp is a time as --at takes it.
func stamp(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z")
}
