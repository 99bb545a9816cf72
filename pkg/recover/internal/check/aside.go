package check

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// moveOut is the command that takes a directory out of its log directory.
func moveOut(dir string) string {
	return say.OnHost("mv", dir, filepath.Join(dir, "..", ".."))
}

type setAside struct{ layout.Aside }

func (a setAside) words(_ *Diagnosis, f *Finding) Words {
	w := Words{Message: fmt.Sprintf("%s of %s-%d", humanize.IBytes(uint64(*f.Bytes)), a.Topic, a.Number)}
	w.Fix = "leave -delete and -future directories to the broker. Remove a -stray one once you are sure that its records are elsewhere, or not wanted"
	switch a.Kind {
	case layout.Stray:
		w.Message += " that a broker found it should not have"
		w.Broker = "does not serve a -stray directory, and never frees it"
	case layout.Delete:
		w.Message, w.Broker = w.Message+" that are being deleted", "removes a -delete directory a minute after it starts"
	case layout.Future:
		w.Message, w.Broker = w.Message+" that are being moved here", "goes on with the move to a -future directory"
	}
	return w
}

// fatalAside is what stops a start in a set-aside directory.
type fatalAside struct {
	layout.Aside
	cause error
}

func (a fatalAside) words(*Diagnosis, *Finding) Words {
	return Words{Message: a.cause.Error(), Broker: "loads a -" + string(a.Kind) + " directory too, and " + willNotStart, Fix: "move the directory out of the log directory: " + moveOut(a.Dir)}
}

// checkAside lists the set-aside directories, largest first, and what stops a start in each.
func (e *Env) checkAside(home *LogDir) (found []*Finding, err error) {
	all, err := home.All()
	if err != nil {
		return nil, err
	}
	var notes []*Finding
	for _, a := range all.Aside {
		size, sizeErr := a.Bytes(home.Source)
		notes = append(notes, &Finding{Code: SetAside, Severity: Note, Path: a.Dir, Bytes: &size, Fact: setAside{a}})
		f, loadErr := e.load(home, all, a)
		if loadErr = cmp.Or(sizeErr, loadErr); f != nil && loadErr == nil {
			found = append(found, f)
		} else if !source.Missing(loadErr) { // a broker has removed it
			err = errors.Join(err, loadErr)
		}
	}
	slices.SortStableFunc(notes, func(a, b *Finding) int { return cmp.Compare(*b.Bytes, *a.Bytes) })
	return append(found, notes...), err
}

// load finds the first thing at which a broker would stop.
func (e *Env) load(home *LogDir, all *layout.Target, a layout.Aside) (*Finding, error) {
	fatal := func(code, path string, cause error) (*Finding, error) {
		return &Finding{Code: code, Severity: Error, Path: path, Fact: fatalAside{a, cause}}, nil
	}
	listing, err := layout.List(home.Source, a.Dir)
	if err != nil || a.Topic == layout.MetadataTopic { // which the broker passes over
		return nil, err
	}
	id, err1 := evidence.TopicID(home.Source, a.Dir)
	epochs, err2 := evidence.Epochs(home.Source, a.Dir)
	unparsed := slices.IndexFunc(listing.Entries, func(e source.Entry) bool { return !e.Type.IsDir() && layout.Judge(e.Name, false) == layout.Unparsable })
	switch err := cmp.Or(err1, err2); {
	case err != nil:
		return nil, err
	case id.Fault != nil:
		return fatal(TopicIDWrong, id.Path, fmt.Errorf("unreadable: %w", id.Fault))
	case epochs.Fault != nil:
		return fatal(EpochsWrong, epochs.Path, fmt.Errorf("unreadable: %w", epochs.Fault))
	case unparsed >= 0:
		return fatal(ForeignFile, filepath.Join(a.Dir, listing.Entries[unparsed].Name), errors.New(noOffset))
	}
	if rival := e.rivalOfFuture(all, a, id.Claims); rival != "" {
		return fatal(DuplicatePartition, a.Dir, errors.New("the same partition is in "+rival))
	}
	if refs := segfile.Refs(evidence.OfPartition(a.Partition, listing, new(evidence.LogDir))); home.Files.Marker && len(refs) > 0 {
		last := refs[len(refs)-1]
		if zeros, err := e.endsInZeros(last); err != nil {
			return nil, err
		} else if zeros {
			return fatal(TornTail, last.Path, errors.New("it ends in zeros"))
		}
	}
	return nil, nil
}

// rivalOfFuture is a directory beside which a -future cannot stand: an earlier
// -future of its partition, or the partition itself in the same log directory.
func (e *Env) rivalOfFuture(all *layout.Target, a layout.Aside, id string) string {
	if a.Kind != layout.Future {
		return ""
	}
	firsts, _ := e.futures.get(func() (map[checkpoint.Partition]string, error) {
		firsts := map[checkpoint.Partition]string{}
		for _, d := range e.Inventory {
			if all, err := d.All(); err == nil && d.Whole { // its own check reports a failure
				for _, other := range all.Aside {
					if other.Kind == layout.Future && firsts[other.Partition] == "" {
						firsts[other.Partition] = other.Dir
					}
				}
			}
		}
		return firsts, nil
	})
	if firsts[a.Partition] != a.Dir {
		return firsts[a.Partition]
	}
	image, _ := e.Metadata()
	for _, p := range all.Of(a.Topic) {
		if p.Number == a.Number && id != "" && (image == nil || id == image.TopicID(a.Topic)) { // any other becomes a stray
			return p.Dir
		}
	}
	return ""
}

// endsInZeros reports whether zeros stand where a log's next batch should.
func (e *Env) endsInZeros(ref segfile.Ref) (bool, error) {
	f, err := segfile.Open(e.Ctx, ref)
	if err != nil {
		return false, err
	}
	defer f.Close()
	ends, err := f.Ends()
	if err != nil || ends.Damage == nil {
		return false, err
	}
	const lengthAt, leastRead = 8, 18
	head, err := source.ReadRange(f.Log, ref.Path, ends.Damage.Position, leastRead)
	return len(head) == leastRead && binary.BigEndian.Uint32(head[lengthAt:]) == 0, err
}
