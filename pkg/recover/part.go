package recover

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// part is one partition on its way through the pipeline.
//
// A repair first edits the segments' content in memory. The same check then
// runs on that, and what it finds beside the logs is the rest of the plan.
type part struct {
	layout.Partition
	job    *job
	dir    *logDir
	err    error
	depth  Depth
	narrow bool // of the files beside the logs, only what follows from an edit counts
	// unclean checks as if the clean-shutdown marker were gone.
	unclean    bool
	everything bool // read every segment, whatever the depth
	followed   bool // intact batches follow the last of its segments

	live         bool
	listing      *layout.Listing
	segments     []*segment
	leftovers    []*finding
	newest       producerSnapshot
	epochs       []checkpoint.Epoch
	epochsBroken error
	damage       []*damage
	final        txnState
	findings     []*finding
	corrected    map[string]int64 // lines for checkpoints that are rewritten whole
	counts       counts
	skippedSome  bool // of some segment only the ends were read

	mending
}

// segment is a log as it is, or as a repair would leave it.
type segment struct {
	segfile.Ref
	source  string // the file that holds it now: Path, or a .swap
	content journal.Content
	edited  bool
	bound   int64 // where witnesses say the log ends, if its last batch disagrees
	scanned *scanned
}

func (s *segment) swapped() bool { return s.source != s.Path }

// lone reports whether the partition is just a file with no place in a log.
func (p *part) lone() bool {
	return p.File != "" && layout.KindOf(p.File) == layout.BatchFile && !layout.IsKRaftSnapshot(p.File) && segfile.RefOf(vfs.Host, p.File).Base == scan.UnknownBase
}

// load lists the partition's segments as a broker's next start would find them.
func (p *part) load() (err error) {
	p.live = !p.job.writing && (p.dir.live || vfs.Host.Locked(p.Dir))
	p.segments, p.leftovers, p.newest = nil, nil, producerSnapshot{offset: -1}
	refs := []segfile.Ref{{Path: filepath.Join(p.Dir, p.File), Base: scan.UnknownBase}}
	if p.listing = (&layout.Listing{Dir: p.Dir}); !p.lone() {
		if p.listing, err = layout.List(vfs.Host, p.Dir); err != nil {
			return err
		}
		refs = segfile.Refs(p.listing)
	}
	for _, ref := range refs {
		s, err := newSegment(ref, ref.Path)
		if err != nil {
			return err
		}
		p.segments = append(p.segments, s)
	}
	if p.File == "" {
		if err := p.resolveLeftovers(); err != nil {
			return err
		}
	}
	if p.lone() {
		return nil
	}
	if p.epochs, p.epochsBroken, err = readEpochs(p.Dir); err != nil {
		return err
	}
	newest, err := evidence.NewestSnapshot(p.listing, 1<<63-1)
	p.newest = producerSnapshot{newest.Offset, newest.Claims}
	return err
}

func newSegment(ref segfile.Ref, source string) (*segment, error) {
	info, err := vfs.Host.Stat(source)
	return &segment{Ref: ref, source: source, content: journal.Range(source, 0, info.Size)}, err
}

// check runs the whole check on the partition as it stands on disk.
func (p *part) check(depth Depth) error {
	p.depth = depth
	if err := p.load(); err != nil {
		return err
	}
	if err := p.survey(nil); err != nil {
		return err
	}
	return p.judge()
}

// judge turns the survey into findings.
func (p *part) judge() error {
	p.findings = nil
	for _, f := range p.leftovers {
		if f = new(*f); p.swapStays() {
			f.repair, f.Fix = nil, "it stays until the damaged .swap is mended"
		} else if p.blocked && slices.ContainsFunc(p.segments, (*segment).swapped) {
			f.repair, f.Fix = nil, p.recoverCommand("--force")
		}
		p.findings = append(p.findings, f)
	}
	p.checkSegments()
	p.checkStrayEpochs()
	checks := []func() error{p.checkDamage}
	if !p.lone() {
		p.checkTransactions()
		p.checkEpochs()
		p.checkLines()
		checks = append(checks, p.checkSnapshots, p.checkTopicID, p.checkKRaft, p.checkFiles)
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	moved := p.endMayMove()
	p.findings = slices.DeleteFunc(p.findings, func(f *finding) bool { return !p.inScope(f.Path) && (!f.pastEnd || !moved) })
	for _, f := range p.findings {
		// While a bad tail stays, the log end may yet move back up.
		if f.pastEnd && p.tailRemains() || p.live && f.Severity == Note {
			f.repair = nil
		}
	}
	return nil
}

// endMayMove reports whether a log was edited; removing the oldest ones is not that.
func (p *part) endMayMove() bool {
	return slices.ContainsFunc(p.segments, func(s *segment) bool { return s.edited })
}

// inScope reports whether a file was asked for; a log stands for its indexes too.
func (p *part) inScope(path string) bool {
	name := filepath.Base(path)
	switch {
	case p.narrow:
		return slices.ContainsFunc(p.segments, func(s *segment) bool { return s.edited && s.owns(name) })
	case p.File == "" || p.File == name:
		return true
	}
	return strings.HasSuffix(p.File, layout.Log) && (&segment{Ref: segfile.Ref{Source: vfs.Host, Path: p.File}}).owns(name)
}

// owns reports whether name is the segment's log or one of its indexes.
func (s *segment) owns(name string) bool {
	suffix, ok := strings.CutPrefix(name, filepath.Base(s.Sidecar("")))
	return ok && (suffix == layout.Log || slices.Contains(layout.Indexes, suffix))
}

func (p *part) add(code string, severity Severity, path, format string, args ...any) *finding {
	f := newFinding(code, severity, path, fmt.Sprintf(format, args...))
	p.findings = append(p.findings, f)
	return f
}

// mends gives a finding a repair that needs no flag.
func (p *part) mends(f *finding, action, text string, changes ...journal.Change) {
	f.repair, f.Fix = &repair{Action{action, f.Path, text}, changes}, p.recoverCommand()
}

func (p *part) recoverCommand(flags ...string) string {
	if p.depth == Deep && slices.ContainsFunc(p.damage, func(d *damage) bool { return d.Kind == scan.BadRecords }) {
		flags = append([]string{"--deep"}, flags...)
	}
	if p.lone() {
		return command("recover", filepath.Join(p.Dir, p.File), flags...)
	}
	return command("recover", p.Dir, flags...)
}

func (p *part) line(file string) (int64, bool) {
	offset, ok := p.dir.checkpoints[file].offsets[p.Partition.Partition]
	return offset, ok && p.Topic != ""
}

// start is the log start offset.
func (p *part) start() int64 {
	start, _ := p.line(checkpoint.LogStart)
	if start > p.end() {
		start = 0
	}
	if len(p.segments) > 0 {
		start = max(start, p.segments[0].Base)
	}
	return start
}

// end is the offset after the last intact batch, or the last segment's base.
func (p *part) end() int64 {
	if len(p.segments) == 0 {
		return 0
	}
	return p.segments[len(p.segments)-1].scanned.end
}

// endKnown is false if what ends the log is neither intact nor a mere torn tail.
func (p *part) endKnown() bool {
	return !slices.ContainsFunc(p.damage, func(d *damage) bool { return d.after == nil && d.code != tornTail })
}

// tailRemains reports whether the log ends in damage.
func (p *part) tailRemains() bool {
	return len(p.damage) > 0 && p.damage[len(p.damage)-1].after == nil
}

// underMarker reports whether a broker's next start would check nothing here.
// The marker says nothing of the metadata log.
func (p *part) underMarker() bool {
	return p.dir.marker && !p.unclean && p.Topic != layout.MetadataTopic
}

// startReads reports whether a start without the marker would check a segment.
func (p *part) startReads(s *segment) bool {
	point, _ := p.line(checkpoint.RecoveryPoint)
	return s.Ceiling == 0 || s.Ceiling > point
}

func readOptional(path string) ([]byte, error) {
	data, err := source.ReadFile(vfs.Host, path)
	if source.Missing(err) {
		return nil, nil
	}
	return data, err
}

func readAborts(path string) (index.Aborts, error) {
	w, err := evidence.Aborts(vfs.Host, path)
	return w.Claims, err
}
