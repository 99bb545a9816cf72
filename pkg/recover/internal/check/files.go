package check

import (
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// loadedSuffixes are those whose names a broker parses as offsets.
var loadedSuffixes = append([]string{layout.Log, layout.Snapshot}, layout.Indexes...)

// foreignName is a file whose name a broker cannot parse.
type foreignName struct{}

func (foreignName) words(_ *Diagnosis, f *Finding) Words {
	if f.Code == UnknownFormat {
		return Words{Message: "nothing in this directory is named as Kafka's files are", Broker: willNotStart, Fix: "if it is a copied segment: " + say.Command("verify", f.Path)}
	}
	return Words{
		Message: "its name ends as a segment's does, but is not an offset of 20 digits",
		Fix:     fmt.Sprintf("move it out of the partition, or rename it: mv %s %s", say.QuotePath(f.Path), say.QuotePath(f.Path+".bak")),
	}
}

// Interrupted is a repair that was committed and not finished.
type Interrupted struct{}

func (Interrupted) words(*Diagnosis, *Finding) Words {
	return Words{Message: "logtool stopped half way through a change"}
}

// checkFiles looks for what does not belong in the directory.
func (p *Diagnosis) checkFiles() error {
	var own []source.Entry
	for _, e := range p.Listing.Entries {
		_, suffix, numbered := layout.Parse(e.Name)
		switch {
		case e.Type.IsDir():
		case slices.Contains(loadedSuffixes, filepath.Ext(e.Name)) && !slices.Contains(loadedSuffixes, suffix):
			f := p.add(ForeignFile, Error, filepath.Join(p.Dir, e.Name), foreignName{})
			if len(p.Segments) == 0 && !segfile.HasSidecars(p.Listing) && p.LogDir == "" {
				f.Code = UnknownFormat
			}
		case numbered || layout.KindOf(e.Name) != layout.BatchFile:
			own = append(own, e)
		}
	}
	interrupted, err := p.Interrupted()
	if interrupted && !p.Live {
		p.add(InterruptedRepair, Error, p.Dir, Interrupted{})
	}
	if p.File != "" || err != nil {
		return err
	}
	owners, err := checkOwners(p.Source, p.Dir, own)
	p.Findings = append(p.Findings, owners...)
	return err
}

// BadSnapshot is a producer snapshot that is corrupt, or else lies past the log end.
type BadSnapshot struct{ fault error }

func (s BadSnapshot) words(p *Diagnosis, _ *Finding) Words {
	if s.fault != nil {
		return Words{Message: s.fault.Error()}
	}
	return Words{Message: fmt.Sprintf("it lies past the log end, %d", p.End())}
}

func (p *Diagnosis) checkSnapshots() error {
	for _, offset := range p.Listing.Snapshots {
		s, err := evidence.SnapshotAt(p.Listing, offset)
		if err != nil {
			return err
		}
		if s.Fault != nil || !s.Absent && offset > p.End() && p.endKnown() && len(p.Segments) > 0 {
			p.add(SnapshotWrong, Warning, s.Path, BadSnapshot{s.Fault}).PastEnd = offset > p.End()
		}
	}
	return nil
}
