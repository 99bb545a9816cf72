package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

const noOffset = "its name ends as Kafka's own do, but does not begin with an offset"

// foreignName is a file whose name a broker cannot parse, or would not have written.
type foreignName struct{ verdict layout.Verdict }

func (n foreignName) words(p *Diagnosis, f *Finding) Words {
	if f.Code == UnknownFormat {
		return Words{Message: "nothing in this directory is named as Kafka's files are", Broker: willNotStart, Fix: "if it is a copied segment: " + say.Command("verify", f.Path)}
	}
	spare := f.Path + ".bak"
	for p.Listing.Has(filepath.Base(spare)) {
		spare += ".bak"
	}
	w := Words{Message: noOffset, Fix: "move it out of the partition, or rename it: " + say.OnHost("mv", f.Path, spare)}
	if n.verdict == layout.Misspelt {
		w.Message, w.Broker = "its name is not just an offset of 20 digits and a suffix", "does not read it, and may remove it"
		if f.Severity == Error {
			w.Broker = "does not read it, but makes an empty segment at that offset"
		}
	}
	return w
}

// checkName reports whether a file's name is one that a broker would stumble at.
func (p *Diagnosis) checkName(name string) bool {
	verdict := layout.Judge(name, p.Topic == layout.MetadataTopic)
	if verdict == layout.Acceptable {
		return false
	}
	f := p.add(ForeignFile, Error, filepath.Join(p.Dir, name), foreignName{verdict})
	offset, _ := layout.LooseOffset(name)
	isLog := strings.HasSuffix(strings.TrimSuffix(name, layout.Swap), layout.Log)
	if len(p.Segments) == 0 && !segfile.HasSidecars(p.Listing) && p.LogDir == "" {
		f.Code = UnknownFormat
	} else if verdict == layout.Misspelt && (!isLog || slices.Contains(p.Listing.Segments, offset)) {
		f.Severity = Warning
	}
	return true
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
		if _, _, numbered := layout.Parse(e.Name); !e.Type.IsDir() && !p.checkName(e.Name) && (numbered || layout.KindOf(e.Name) != layout.BatchFile) {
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
