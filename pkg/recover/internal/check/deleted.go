package check

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/segfile"
)

// A broker renames a segment to .deleted when it expires, when compaction has
// replaced it, and when a truncation drops it. Only the first kind is still the
// log's: those lie below the first segment, overlap nothing, and lead up to it.

// Expired gives the base offsets of the .deleted logs of that kind, and of the rest.
func (p *Diagnosis) Expired() (expired, others []int64, err error) {
	compacted, next, written := p.Settings().Compacted, int64(0), int64(0)
	cleaned, _ := p.Files.Line(checkpoint.Cleaner)
	whole := true                  // the last one's end is known
	breakOff := func(base int64) { // a gap that is not the cleaner's is what a follower leaves that starts anew
		if base > next && whole && base > cleaned {
			others, expired = append(others, expired...), nil
		}
	}
	for _, e := range p.Listing.Entries {
		base, suffix, _ := layout.Parse(e.Name)
		if suffix != layout.Log+layout.Deleted {
			continue
		}
		if len(p.Segments) == 0 || base >= p.Segments[0].Base || base < next {
			others = append(others, base)
			continue
		}
		path := filepath.Join(p.Dir, e.Name)
		info, err := p.Source.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		end, sound, err := p.extent(p.newSegment(segfile.Ref{Source: p.Source, Base: base}, path))
		if err != nil {
			return nil, nil, err
		}
		// What the cleaner writes has the time of the last segment that it replaces.
		if end > p.Segments[0].Base || compacted && len(expired) > 0 && info.ModTime.UnixMilli() <= written {
			others = append(others, base)
			continue
		}
		breakOff(base)
		expired, next, whole, written = append(expired, base), end, sound, info.ModTime.UnixMilli()
	}
	if len(expired) > 0 {
		breakOff(p.Segments[0].Base)
	}
	return expired, others, nil
}

// EpochsFromStart is the leader-epoch checkpoint with the entries put back that a
// broker drops as the log start rises.
func (p *Diagnosis) EpochsFromStart() (epochs []checkpoint.Epoch) {
	stored := p.Epochs.Claims
	runs, _ := p.epochRuns(stored)
	for _, run := range runs {
		if n := len(epochs); (len(stored) == 0 || run.First < stored[0].StartOffset && run.Epoch <= stored[0].Epoch) && (n == 0 || epochs[n-1].Epoch < run.Epoch) {
			epochs = append(epochs, checkpoint.Epoch{Epoch: run.Epoch, StartOffset: run.First})
		}
	}
	if n := len(epochs); n > 0 && len(stored) > 0 && epochs[n-1].Epoch == stored[0].Epoch {
		stored = stored[1:]
	}
	return slices.Concat(epochs, stored)
}

// Retention gives the limits that a metadata log sets for the partition here.
func (p *Diagnosis) Retention(image *kraft.Image) kraft.Retention {
	return image.Retention(p.Topic, p.nodeOf(p.Home))
}
