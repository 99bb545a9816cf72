package recover

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/journal"
)

// The clean-shutdown marker and the recovery points cover a whole log directory.
// Without them a broker's next start checks other partitions too, and deletes all
// that follows any damage there. So a repair that takes them away first checks
// what that start would read.

// exposure names a log whose damage stays, has intact batches after it, and would
// be read by a start without the marker; "" if there is none.
func (p *part) exposure() string {
	for _, d := range p.damage {
		if d.code != tornTail && p.startReads(d.segment) && p.Topic != layout.MetadataTopic { // that one is always read
			return d.segment.source
		}
	}
	return ""
}

// guard holds back the repairs that would expose damage.
func (w *writer) guard(d *logDir) error {
	if d.path == "" || w.Force {
		return nil
	}
	for _, p := range d.parts {
		// Ending a log lower makes a start read the segment that is then its last.
		if was := p.pristine; p.truncated && !d.marker && p.exposed != "" && !p.startReads(&was.copies[len(p.segments)-1]) {
			p.refuse("a broker's next start would then cut %s at its damage; mend that first, or add --force", p.exposed)
		}
	}
	points := d.checkpoints[checkpoint.RecoveryPoint]
	dropsMarker := d.marker && slices.ContainsFunc(d.parts, func(p *part) bool { return p.err == nil && p.altersLog() })
	dropsPoints := d.rewrites(checkpoint.RecoveryPoint)
	if !dropsMarker && !dropsPoints {
		return nil
	}
	exposed, err := w.exposedIn(d)
	if len(exposed) == 0 || err != nil {
		return err
	}
	why := fmt.Sprintf("a broker's next start could then cut %s at any damage and delete all after it", strings.Join(exposed, ", "))
	if dropsPoints {
		points.blocked = true
		w.extra.Refusals = append(w.extra.Refusals, fmt.Sprintf("%s: %s was not rewritten, which loses recovery points: %s. Mend that first, or add --force", d.path, checkpoint.RecoveryPoint, why))
	}
	if dropsMarker {
		w.block(d, why)
	}
	return nil
}

// block takes back every plan that would remove the marker.
func (w *writer) block(d *logDir, why string) {
	for _, p := range d.parts {
		if p.err == nil && p.altersLog() {
			p.reset()
			p.blocked, p.held, p.marker = true, p.narrow, journal.Never
			p.refusals = append(p.refusals, fmt.Sprintf("%s: its logs were left as they are, since changing them removes the clean-shutdown marker: %s. Mend that in the same run, or add --force", p.Dir, why))
		}
	}
}

// exposedIn lists the exposed logs of every partition in the directory.
func (w *writer) exposedIn(d *logDir) (exposed []string, err error) {
	all, err := d.all()
	if err != nil {
		return nil, err
	}
	asked := map[checkpoint.Partition]*part{}
	for _, p := range d.parts {
		asked[p.Partition.Partition] = p
	}
	var others []*part
	for _, place := range all {
		p := asked[place.Partition]
		if p != nil && p.err == nil && p.exposed != "" {
			exposed = append(exposed, p.exposed)
		} else if p == nil || p.err != nil || p.skippedSome {
			others = append(others, &part{Partition: place, job: w.job, dir: d, depth: Quick, unclean: true})
		}
	}
	w.each(others, func(other *part) error {
		defer other.release()
		if err := other.load(); err != nil {
			return err
		}
		if p := asked[other.Partition.Partition]; p != nil && p.err == nil && p.edited() { // what it edits or drops has been read
			other.segments = slices.DeleteFunc(other.segments, func(s *segment) bool {
				return !slices.ContainsFunc(p.segments, func(kept *segment) bool { return kept.Base == s.Base && !kept.edited })
			})
			other.followed = p.segments[len(p.segments)-1].edited
		}
		err := other.survey(nil)
		if err == nil {
			other.exposed = other.exposure()
		}
		return err
	})
	for _, other := range others {
		if other.err != nil {
			exposed = append(exposed, other.Dir+" (which could not be checked)")
			if p := asked[other.Partition.Partition]; p == nil || p.err == nil {
				w.unchecked = errors.Join(w.unchecked, other.err)
			}
		} else if other.exposed != "" {
			exposed = append(exposed, other.exposed)
		}
	}
	return exposed, nil
}
