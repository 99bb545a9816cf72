package space

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

// limits are retention.ms and retention.bytes. A negative one is none.
type limits struct{ millis, bytes int64 }

func (x *explainer) limits() limits {
	return limits{x.policy.number(retentionMs), x.policy.number(retentionBytes)}
}

// kept is what a broker leaves of some segments. It deletes from the oldest on: first
// what lies below the log start, then by size, then by age. It deletes the active one too.
func (x *explainer) kept(logs []segment, l limits) []segment {
	drop := func(goes func(segment) bool) {
		for len(logs) > 0 && (len(logs) > 1 || logs[0].Size > 0) && goes(logs[0]) {
			logs = logs[1:]
		}
	}
	drop(func(s segment) bool { return len(logs) > 1 && s.end <= x.Start() })
	left := sizeOf(logs)
	drop(func(s segment) bool {
		left -= s.Size
		return l.bytes >= 0 && left >= l.bytes
	})
	drop(func(s segment) bool { return l.millis >= 0 && x.Now-s.newest > l.millis })
	return logs
}

// explainOverdue tells what the next check deletes, and gives the rest.
func (x *explainer) explainOverdue(l limits) (kept []segment) {
	kept = x.kept(x.logs, l)
	gone := x.logs[:len(x.logs)-len(kept)]
	if x.usage.Start = new(x.Start()); len(gone) == 0 {
		return kept
	}
	end := gone[len(gone)-1].end
	x.usage.Start = new(max(*x.usage.Start, end))
	var assumed []string // of the settings that it takes
	if len(x.kept(x.logs, limits{-1, l.bytes})) > len(kept) {
		assumed = x.policy.assumed(cleanupPolicy, retentionMs)
	} else if len(x.kept(x.logs, limits{-1, -1})) > len(kept) {
		assumed = x.policy.assumed(cleanupPolicy)
	}
	what := fmt.Sprintf("retention lets %s go (%s), and a running broker deletes such within minutes", say.Plural(int64(len(gone)), "segment"), say.Offsets(gone[0].Base, end-1))
	switch trim := x.trimCommand(gone); {
	case assumed != nil:
		x.add(overdue, sizeOf(gone), "", "%s, if server.properties leaves %s at Kafka's default", what, strings.Join(assumed, " and "))
	case trim == "" || x.Live:
		x.add(overdue, sizeOf(gone), "", "%s", what)
	default:
		x.add(overdue, sizeOf(gone), trim, "%s. If the disk is too full for one to start", what)
	}
	return kept
}

// trimCommand removes those of the segments that have rolled; "" if it cannot.
func (x *explainer) trimCommand(gone []segment) string {
	flags := []string{"--before", strconv.FormatInt(gone[len(gone)-1].end, 10), "--no-undo"}
	if x.Settings().Compacted { // but the policy deletes them too
		flags = append(flags, mend.TrimCompacted.Flag())
	}
	if free, err := mend.Trimmable(x.Diagnosis, mend.TrimCompacted); err != nil || len(free.Segments) == 0 {
		return ""
	}
	return x.writable(x.command("trim", x.Dir, flags...))
}

// explainKept tells why the limits leave what they leave.
func (x *explainer) explainKept(kept []segment, l limits, compacts bool) {
	if l.bytes >= 0 {
		x.explainSize(kept, l)
	}
	switch {
	case l.millis >= 0:
		if young := x.explainFuture(kept, l); len(young) > 0 {
			x.addLimit(withinRetention, sizeOf(young), x.shorter(kept, l), "retention.ms keeps records for %s; the oldest segment can go at %s", span(l.millis), say.Time(young[0].newest+min(l.millis, 1<<50)))
		}
	case l.bytes >= 0 || compacts:
	case x.policy.does("delete"):
		x.addLimit(unlimited, sizeOf(kept), x.smaller(kept, l), "neither age nor size is limited, so nothing is ever deleted")
	default:
		x.add(unlimited, sizeOf(kept), "", "cleanup.policy is empty, so no limit applies and nothing is ever deleted")
	}
}

func (x *explainer) explainSize(kept []segment, l limits) {
	total := ""
	if all, err := x.Home.All(); err == nil { // its own check reports a failure
		if here := int64(len(all.Of(x.Topic))); here > 1 && l.bytes < math.MaxInt64/here {
			total = fmt.Sprintf(", so the topic's %d in this directory may keep %s", here, size(here*l.bytes))
		}
	}
	x.addLimit(sizeLimit, sizeOf(kept), x.smaller(kept, l), "retention.bytes keeps %s, and up to a segment more, for each partition%s", size(l.bytes), total)
}

func (x *explainer) explainTiered() {
	local := func(k, total knob) int64 {
		const asTotal = -2
		if n := x.policy.number(k); n != asTotal {
			return n
		}
		return x.policy.number(total)
	}
	millis := local(localMs, retentionMs)
	kept := x.kept(x.logs, limits{millis, local(localBytes, retentionBytes)})
	x.add(tiered, sizeOf(x.logs)-sizeOf(kept), "", "these segments are past the local limits, but a tiered topic's go only once they are uploaded, which its files do not show. If they stay, look for failed uploads in the leader's log")
	if len(kept) > 0 {
		fix, lead := "", ""
		if millis < 0 || millis > hour {
			fix, lead = x.policy.alter(localMs.name, strconv.Itoa(hour)), ". To keep an hour of what is uploaded"
		}
		x.add(tiered, sizeOf(kept), fix, "the topic is tiered, and this is within its local limits%s", lead)
	}
}
