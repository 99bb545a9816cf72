package mend

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// warn puts the latest first: those matter most, and a report may show only a few.
func (o *Orphan) warn(format string, args ...any) {
	o.Warnings = slices.Insert(o.Warnings, 0, o.from.Dir+": "+fmt.Sprintf(format, args...))
}

func (o *Orphan) warnOfSource() {
	d := o.from
	for _, f := range d.Findings {
		if f.Code == check.FutureTimestamp || f.Code == check.BadEpoch || f.Code == check.OffsetGap && !d.Settings().Compacted {
			o.Warnings = append(o.Warnings, f.Path+": "+check.Tell(d, f).Message)
		}
	}
	_, known := d.Files.Line(checkpoint.LogStart)
	switch epochs := d.Epochs.Claims; {
	case d.Settings().Tiered:
		o.warn("it is tiered: only its local segments, from offset %d on, are adopted", d.Start())
	// A broker that has lost the file starts it again at the log end, so this is no proof.
	case !known && len(epochs) > 0 && o.firstEpoch >= 0 && epochs[0].StartOffset > max(d.Start(), o.firstEpoch):
		o.warn("its epochs begin at offset %d, so the records below that may have been deleted. They will be served again; kafka-delete-records.sh removes them", epochs[0].StartOffset)
	}
}

// WarnOfStrays adds each stray in a log directory that is a replica of the orphan,
// and reaches farther. One that cannot be read is not the call's concern.
func (o *Orphan) WarnOfStrays(home *check.LogDir, id checkpoint.Partition) {
	all, _ := home.All()
	for _, a := range cmp.Or(all, new(layout.Target)).Aside {
		if a.Kind != layout.Stray || a.Partition != id || o.TopicID == "" {
			continue
		}
		if its, _ := evidence.TopicID(home.Source, a.Dir); its.Claims != o.TopicID {
			continue
		}
		d, err := o.from.Examine(layout.Partition{Source: home.Source, Dir: a.Dir}, home, check.Scope{Quick: true, Narrow: true})
		if err == nil && d.End() > o.from.End() {
			o.warn("it ends at offset %d, but its replica %s reaches %d. To compare them: %s", o.from.End(), a.Dir, d.End(), say.Command("diff", o.from.Dir, say.QuotePath(a.Dir)))
		}
	}
}

// WarnOfSettings adds what a topic's settings on a node would take from the orphan.
func (o *Orphan) WarnOfSettings(image *kraft.Image, topic string, node int32) {
	if image.Settings(topic, node).Compacted && !o.from.Settings().Compacted {
		o.warn("topic %s is compacted here, so only the last record of each key will stay", topic)
	}
	r, now := image.Retention(topic, node), time.Now().UnixMilli()
	expired := func(name string, value int64, note string, goes func(*orphanSegment) bool) {
		end := o.from.Start()
		for _, s := range o.segments {
			if value < 0 || !goes(s) {
				break
			}
			end = max(end, s.end)
		}
		if end > o.from.Start() {
			o.warn("with %s=%d%s, the brokers delete %s within minutes of their start. To keep them, run this before you adopt: kafka-configs.sh --bootstrap-server HOST:PORT --alter --entity-type topics --entity-name %s --add-config %s=-1",
				name, value, note, say.Offsets(o.from.Start(), end-1), topic, name)
		}
	}
	note := map[bool]string{true: " (the default, unless server.properties has another)"}[r.Assumed]
	expired("retention.ms", r.Millis, note, func(s *orphanSegment) bool { return s.newest > 0 && now-s.newest > r.Millis })
	left := o.bytes
	expired("retention.bytes", r.Bytes, "", func(s *orphanSegment) bool {
		left -= s.log.Size()
		return left >= r.Bytes
	})
}
