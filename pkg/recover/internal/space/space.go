// Package space says why a partition is not smaller. It holds the log against the
// rules by which a broker deletes and compacts, and only reads.
package space

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
)

// The codes of reasons.
const (
	overdue         = "overdue"
	withinRetention = "within-retention"
	unlimited       = "unlimited"
	sizeLimit       = "size-limit"
	activeSegment   = "active-segment"
	futureTimestamp = check.FutureTimestamp
	tiered          = "tiered"
	compacted       = "compacted"
	cleanerBehind   = "cleaner-behind"
	cleanerWaiting  = "cleaner-waiting"
	compactionLag   = "compaction-lag"
	openTransaction = check.OpenTransaction
	damage          = "damage"
	metadataLog     = "metadata-log"
	settingsUnknown = "settings-unknown"
	setAside        = check.SetAside
	leftovers       = check.Leftover
	undoData        = "undo-data"
)

// Reason is why some bytes are there. Fix is a command, or "".
type Reason struct {
	Code         string
	Bytes        int64
	Message, Fix string
	// Lowers is set if Fix lowers a limit of the whole topic. It says what that deletes here.
	Lowers string
}

// Usage is what one directory holds, and why.
type Usage struct {
	Dir string
	checkpoint.Partition
	Bytes    int64
	LogBytes int64 // of those
	Settings []Setting
	// Start is where the log starts once a broker has applied retention; nil if that cannot be told.
	Start   *int64
	Reasons []Reason // largest first
	Damaged bool
}

// Inquiry is what all partitions of a call share.
type Inquiry struct {
	Now        int64
	Properties *Properties // nil if they were not given
}

// explainer gathers the reasons of one partition.
type explainer struct {
	*check.Diagnosis
	Inquiry
	usage  Usage
	policy *policy
	logs   []segment
}

// segment is one as retention sees it.
type segment struct {
	*check.Segment
	newest int64
	end    int64 // the next one's base, or the log end
}

// Explain says why a partition is not smaller.
func (q Inquiry) Explain(d *check.Diagnosis) (*Usage, error) {
	x := &explainer{Diagnosis: d, Inquiry: q, usage: Usage{Dir: d.Dir, Partition: d.Partition.Partition}}
	for _, s := range d.Segments {
		newest, err := d.Newest(s)
		if err != nil {
			return nil, err
		}
		x.logs = append(x.logs, segment{s, newest, cmp.Or(s.Ceiling, s.End)})
	}
	x.usage.Bytes, x.usage.LogBytes = sizeOf(x.logs), sizeOf(x.logs)
	for _, step := range []func() error{x.explainLog, x.explainDamage, x.explainLeftovers, x.explainUndo} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(x.usage.Reasons, func(a, b Reason) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return new(x.usage), nil
}

func (x *explainer) explainLog() (err error) {
	image, _ := x.Metadata() // the caller reports a failure
	stray := slices.ContainsFunc(x.Findings, func(f *check.Finding) bool { return f.Stray })
	switch {
	case x.Topic == layout.MetadataTopic:
		x.add(metadataLog, x.usage.Bytes, "", "the metadata log is cut only behind a snapshot, by metadata.max.retention.bytes and .ms in server.properties. Remove none of it by hand")
	case stray:
		x.add(setAside, x.usage.Bytes, x.command("verify", x.Dir), "a broker's next start renames it to -stray, and never frees it. To see why")
	case image.TopicID(x.Topic) == "":
		x.add(settingsUnknown, x.usage.Bytes, configsCommand("--describe --all", cmp.Or(x.Topic, "TOPIC")),
			"the topic's settings are not known, since no whole metadata log here has it. Name one with --metadata, or ask a broker")
		x.explainFuture(x.logs, limits{-1, -1})
	default:
		x.policy = &policy{image: image, file: x.Properties, topic: x.Topic, node: x.Home.Files.Meta.Claims.Node()}
		err = x.explainPolicy()
		x.usage.Settings, err = x.policy.read, cmp.Or(x.policy.err, err)
	}
	return err
}

func (x *explainer) explainPolicy() error {
	deletes, compacts := x.policy.does("delete"), x.policy.does("compact")
	if len(x.logs) == 0 {
		return nil
	} else if x.Settings().Tiered {
		x.explainTiered()
		return nil
	} else if x.Settings().Compacted && x.policy.assumed(cleanupPolicy) != nil {
		x.add(settingsUnknown, x.usage.Bytes, configsCommand("--describe --all", x.Topic),
			"the cleaner has been at it, so server.properties must have another log.cleanup.policy than Kafka's default. Name that file with --server-properties, or ask a broker")
		return nil
	}
	l := limits{-1, -1}
	if deletes {
		l = x.limits()
	}
	kept := x.explainOverdue(l)
	if sizeOf(kept) == 0 {
		return nil
	}
	if deletes || !compacts {
		x.explainKept(kept, l, compacts)
	}
	if err := x.explainActive(kept, l, compacts); err != nil || !compacts {
		return err
	}
	return x.explainCleaner(kept)
}

// explainDamage tells of errors, which no prediction allows for.
func (x *explainer) explainDamage() error {
	i := slices.IndexFunc(x.Findings, func(f *check.Finding) bool { return f.Severity == check.Error && !f.Stray })
	if x.usage.Damaged = x.usage.Damaged || i >= 0; i >= 0 && !slices.ContainsFunc(x.usage.Reasons, func(r Reason) bool { return r.Code == damage }) {
		x.add(damage, 0, x.command("verify", x.Dir), "it has an error (%s), so a broker may do otherwise than is said here. To see it", x.Findings[i].Code)
	}
	return nil
}

func (x *explainer) add(code string, bytes int64, fix, format string, args ...any) {
	if bytes > 0 || code == damage {
		x.usage.Reasons = append(x.usage.Reasons, Reason{Code: code, Bytes: bytes, Message: fmt.Sprintf(format, args...), Fix: fix})
	}
}

// command is one of logtool's that takes the metadata log too.
func (x *explainer) command(name, path string, flags ...string) string {
	if x.MetadataDir != "" {
		flags = append(flags, "--metadata", say.QuotePath(x.MetadataDir))
	}
	return say.Command(name, path, flags...)
}

// writable gives a command that changes the partition, if it can be run from here.
func (x *explainer) writable(command string) string {
	if x.OnlyRead() {
		return ""
	}
	return command
}

// whenStopped ends a message that leads to a writable command.
func (x *explainer) whenStopped() string {
	if x.OnlyRead() {
		return ", run logtool on its own machine"
	} else if x.Live {
		return ", stop the broker and run"
	}
	return ""
}

func sizeOf(logs []segment) (size int64) {
	for _, s := range logs {
		size += s.Size
	}
	return size
}

func size(n int64) string { return humanize.IBytes(uint64(n)) }
