package check

import (
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Scope says how much of a partition is checked, and what is taken as given.
type Scope struct {
	Quick, Deep bool
	Everything  bool // read every segment, however quick
	Narrow      bool // of the files beside the logs, only what follows from an edit counts
	Undelete    bool // what a broker was deleting is wanted, so none of it is removed
	Unclean     bool // as if the clean-shutdown file were gone
	// Edited has the logs that a plan has changed, so that their indexes are stale,
	// and whether it has moved batches in each.
	Edited      map[string]bool
	Renamed     bool   // its last step has only given files their names
	Truncated   bool   // the plan ends the log on purpose
	TailGivenUp bool   // it puts a loss from the end on record
	TopicID     string // the id that the partition is to have
}

// Diagnosis is a checked partition. It does not change once Examine returns it.
type Diagnosis struct {
	*Env
	layout.Partition
	Scope
	Home  *LogDir
	Files *evidence.Partition
	Live  bool

	Listing  *layout.Listing
	Epochs   evidence.Witness[[]checkpoint.Epoch]
	Segments []*Segment
	Damage   []*Damage
	Findings []*Finding
	Counts   Counts
	Gone     *Gone // if no segment is left
	Absent   bool  // nor the directory
	Partial  bool  // of some segment only the ends were read

	notedStart int64 // by the library, outside a log directory
	newest     newestSnapshot
	final      txnState
}

// Segment is a log as a broker's next start would take it up.
type Segment struct {
	segfile.Ref
	Holder string // the file that holds it now: Path, or a .swap
	Edited bool
	*Reading

	holeBefore, holeAfter []Damage // one at most
}

// Swapped reports whether the log is still a .swap.
func (s *Segment) Swapped() bool { return s.Holder != s.Path }

// Examine checks a partition.
func (e *Env) Examine(place layout.Partition, home *LogDir, scope Scope) (*Diagnosis, error) {
	p := &Diagnosis{Env: e, Partition: place, Home: home, Scope: scope}
	return p, p.examine(nil)
}

// Exposed is Diagnosis.Exposed, for which it reads only what such a start would.
func (e *Env) Exposed(place layout.Partition, home *LogDir, edited map[string]bool) (string, error) {
	p := &Diagnosis{Env: e, Partition: place, Home: home, Scope: Scope{Quick: true, Unclean: true, Edited: edited}}
	if err := p.list(); err != nil {
		return "", err
	}
	err := p.readAll(nil)
	return p.Exposed(), err
}

// Again checks the partition as a plan would leave it. It reads only the logs
// that have changed since p, and those that the new scope asks more of.
func (p *Diagnosis) Again(place layout.Partition, scope Scope, changed ...string) (*Diagnosis, error) {
	known := p.readings()
	for _, path := range changed {
		delete(known, path)
	}
	again := &Diagnosis{Env: p.Env, Partition: place, Home: p.Home, Scope: scope}
	return again, again.examine(known)
}

func (p *Diagnosis) readings() map[string]*Reading {
	known := map[string]*Reading{}
	for _, s := range p.Segments {
		known[s.Holder] = s.Reading
	}
	return known
}

func (p *Diagnosis) examine(known map[string]*Reading) error {
	checks := []func() error{p.list, func() error { return p.readAll(known) }, p.checkSegments, p.checkStrayEpochs, p.checkDamage}
	if !p.lone() {
		checks = append(checks, p.checkGone, p.checkTransactions, p.checkEpochs, p.checkLines, p.checkSnapshots, p.checkTopicID, p.checkKRaft, p.checkFiles)
	}
	for _, check := range checks {
		if err := check(); err != nil || p.Absent && p.Gone != nil {
			return err
		}
	}
	p.Findings = slices.DeleteFunc(p.Findings, func(f *Finding) bool { return !p.InScope(f.Path) && (!f.PastEnd || len(p.Edited) == 0) })
	return nil
}

// Once reports whether the log is a stream, which cannot be read again.
func (p *Diagnosis) Once() bool {
	_, is := p.Source.(*source.Stream)
	return is
}

// lone reports whether the partition is just a file with no place in a log.
func (p *Diagnosis) lone() bool {
	return p.Once() || p.File != "" && layout.KindOf(p.File) == layout.BatchFile && !layout.IsKRaftSnapshot(p.File) && segfile.RefOf(p.Source, p.File).Base == scan.UnknownBase
}

// list finds the partition's segments as a broker's next start would.
func (p *Diagnosis) list() (err error) {
	p.Live = !p.Held && (p.Home.Files.Live || p.Source.Locked(p.Dir))
	p.Listing, p.newest.Offset = &layout.Listing{Source: p.Source, Dir: p.Dir}, -1
	refs := []segfile.Ref{{Source: p.Source, Path: filepath.Join(p.Dir, p.File), Base: scan.UnknownBase}}
	if !p.lone() {
		if listing, err := layout.List(p.Source, p.Dir); err == nil {
			p.Listing = listing
		} else if p.Absent = source.Missing(err) && !p.Narrow && !p.Live && p.claim(p.Home, p.Partition.Partition) != ""; !p.Absent {
			return err
		}
		if p.newest, err = readNewest(p.Listing); err != nil {
			return err
		}
	}
	if p.Files = evidence.OfPartition(p.Partition.Partition, p.Listing, p.Home.Files); !p.lone() {
		refs = segfile.Refs(p.Files)
		if p.Epochs, err = p.Files.Epochs(); err != nil {
			return err
		}
	}
	if p.LogDir == "" && p.Listing.Has(layout.StateDir) {
		ledger, err := evidence.Ledger(p.Source, p.Dir)
		if p.notedStart = logview.NotedStart(ledger.Claims); err != nil {
			return err
		}
	}
	for _, ref := range refs {
		p.Segments = append(p.Segments, p.newSegment(ref, ref.Path))
	}
	if p.File != "" {
		return nil
	}
	return p.checkLeftovers()
}

func (p *Diagnosis) newSegment(ref segfile.Ref, holder string) *Segment {
	s := &Segment{Ref: ref, Holder: holder}
	s.Beside = p.Files
	s.Shifted, s.Edited = p.Edited[holder]
	s.Cut = p.Truncated || s.Edited && !p.Renamed
	return s
}

// InScope reports whether a file was asked for; a log stands for its indexes too.
func (p *Diagnosis) InScope(path string) bool {
	name := filepath.Base(path)
	switch {
	case p.Narrow:
		return slices.ContainsFunc(p.Segments, func(s *Segment) bool { return s.Edited && owns(s.Path, name) })
	case p.File == "" || p.File == name || p.Once():
		return true
	}
	return strings.HasSuffix(p.File, layout.Log) && owns(p.File, name)
}

// Concerns reports whether the one file that was asked for is the segment's.
func (p *Diagnosis) Concerns(s *Segment) bool { return p.lone() || owns(s.Path, p.File) }

// owns reports whether name is the log's or one of its indexes'.
func owns(log, name string) bool {
	suffix, ok := strings.CutPrefix(name, strings.TrimSuffix(filepath.Base(log), layout.Log))
	return ok && (suffix == layout.Log || slices.Contains(layout.Indexes, suffix))
}

// RecoverCommand is the command that repairs the partition, with more flags.
func (p *Diagnosis) RecoverCommand(flags ...string) string {
	if p.Deep && slices.ContainsFunc(p.Damage, func(d *Damage) bool { return d.Kind == scan.BadRecords }) {
		flags = append([]string{"--deep"}, flags...)
	}
	if p.OnlyRead() {
		flags = append([]string{"--output", say.Quote("mended-" + filepath.Base(p.Source.Real(p.Dir)))}, flags...)
	} else if p.lone() {
		return say.Command("recover", filepath.Join(p.Dir, p.File), flags...)
	}
	return say.Command("recover", p.Dir, flags...)
}

// Start is the log start offset.
func (p *Diagnosis) Start() int64 {
	start, _ := p.Files.Line(checkpoint.LogStart)
	if start = max(start, p.notedStart); start > p.End() {
		start = 0
	}
	if len(p.Segments) > 0 {
		start = max(start, p.Segments[0].Base)
	}
	return start
}

// End is the offset after the last intact batch, or the last segment's base.
func (p *Diagnosis) End() int64 {
	if len(p.Segments) == 0 {
		return 0
	}
	return p.Segments[len(p.Segments)-1].End
}

// Holding is the number of the segment in which an offset belongs.
func (p *Diagnosis) Holding(offset int64) int {
	return max(sort.Search(len(p.Segments), func(i int) bool { return p.Segments[i].Base > offset })-1, 0)
}

// UnderMarker reports whether a broker's next start would check nothing here.
func (p *Diagnosis) UnderMarker() bool { return p.Files.Closed() && !p.Unclean }

// StartReads reports whether a start without the marker would check a segment.
func (p *Diagnosis) StartReads(s *Segment) bool {
	point, _ := p.Files.Line(checkpoint.RecoveryPoint)
	return s.Ceiling == 0 || s.Ceiling > point
}
