package space

import (
	"fmt"
	"strconv"
)

// explainActive tells of an active segment that holds what would otherwise have gone.
func (x *explainer) explainActive(kept []segment, l limits, compacts bool) error {
	active := kept[len(kept)-1]
	first, err := x.firstStamp(active)
	if err != nil || active.Size == 0 {
		return err
	}
	const leastBytes = 1 << 20 // of segment.bytes
	var why, fix string
	switch age := x.Now - first; {
	case l.millis >= 0 && first >= 0 && age > l.millis && len(kept) == 1:
		why = fmt.Sprintf("its first records are %s old, but it goes only once its newest has expired", span(age))
		fix = x.rollSooner(segmentMs, max(l.millis/4, minute))
	case l.bytes >= 0 && active.Size > l.bytes:
		why, fix = "it is larger than retention.bytes by itself", x.rollSooner(segmentBytes, max(l.bytes/4, leastBytes))
	case compacts && 2*active.Size > sizeOf(kept):
		why, fix = "the cleaner leaves it alone", x.rollSooner(segmentMs, hour)
	default:
		return nil
	}
	rolls := fmt.Sprintf("It rolls at a write that takes it past %s or %s", size(x.policy.number(segmentBytes)), span(x.policy.number(segmentMs)))
	if fix != "" {
		rolls += ". To roll sooner"
	}
	x.add(activeSegment, active.Size, fix, "the active segment has not rolled, and %s. %s", why, rolls)
	return nil
}

// rollSooner is "" if the setting is that low already.
func (x *explainer) rollSooner(k knob, value int64) string {
	if value >= x.policy.number(k) {
		return ""
	}
	return x.policy.alter(k.name, strconv.FormatInt(value, 10))
}

// firstStamp is the largest timestamp of a segment's first batch, or −1.
func (x *explainer) firstStamp(s segment) (int64, error) {
	f, err := x.Open(s.Segment)
	if err != nil {
		return -1, err
	}
	defer f.Close()
	first, found, err := f.First()
	if !found {
		return -1, err
	}
	return first.MaxTimestamp, err
}
