package tiered

import (
	"cmp"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
)

// join makes one log of the uploads. The latest leader's history says which
// batches are the log's. Where two uploads have those, the earlier one is cut.
func (f *Folder) join(uploads []*upload) error {
	byOffset := func(a, b *upload) int { return cmp.Or(cmp.Compare(a.base, b.base), cmp.Compare(b.upTo, a.upTo)) }
	for _, u := range uploads {
		u.upTo = u.end
	}
	slices.SortStableFunc(uploads, byOffset)
	contested := false
	for i, u := range uploads {
		contested = contested || u.local || i > 0 && u.base < uploads[i-1].end
	}
	asked := uploads
	if !contested { // the last one's history will do, if it has brought one
		asked = slices.DeleteFunc(slices.Clone(uploads[max(len(uploads)-1, 0):]), func(u *upload) bool { return u.parts[epochs].open == nil })
	}
	if err := each(asked, (*upload).readEpochs); err != nil {
		return err
	}
	history := f.settle(slices.Clone(asked))

	slices.SortStableFunc(uploads, byOffset)
	var kept []*upload
	for _, u := range uploads {
		n := len(kept) - 1
		switch {
		case u.upTo == u.base && u.end > u.base:
		case n < 0 || u.base >= kept[n].upTo && u.base > kept[n].base:
			kept = append(kept, u)
		case u.upTo > kept[n].upTo:
			kept[n].upTo, kept = u.base, append(kept, u)
		case !u.whole:
			f.LeftOut = append(f.LeftOut, fmt.Sprintf("%s: is left out: it is cut or damaged at offset %d, and %s reaches as far", u.stem+log, u.end, kept[n].stem+log))
		}
	}
	if err := each(kept, (*upload).cut); err != nil {
		return err
	}
	for _, u := range kept {
		for _, suffix := range []string{log, index, timeIndex, txnIndex} {
			if o := u.parts[suffix]; o.open != nil && (o.size > 0 || suffix != txnIndex) {
				f.files[fmt.Sprintf("%020d%s", u.base, suffix)] = o
			}
		}
		if o := u.parts[snapshot]; o.size > 0 && u.whole {
			f.files[fmt.Sprintf("%020d%s", u.end, snapshot)] = o
		}
	}
	if len(history) > 0 {
		f.files[checkpoint.EpochFile] = inMemory(checkpoint.FormatEpochs(history))
	}
	return nil
}

// settle gives the latest leader's history, and ends each upload where it parts from that.
func (f *Folder) settle(uploads []*upload) (history []checkpoint.Epoch) {
	slices.SortStableFunc(uploads, func(a, b *upload) int {
		return cmp.Or(cmp.Compare(epochOf(b.epochs, b.end), epochOf(a.epochs, a.end)), cmp.Compare(b.end, a.end))
	})
	for _, u := range uploads {
		for _, e := range slices.Concat(history, u.epochs) {
			at := max(e.StartOffset, u.base)
			if own, right := epochOf(u.epochs, at), epochOf(history, at); own >= 0 && right >= 0 && own != right {
				u.upTo = min(u.upTo, at)
			}
		}
		if u.upTo < u.end {
			f.LeftOut = append(f.LeftOut, fmt.Sprintf("%s: offsets %d to %d are left out: a later leader went on without them", u.stem+log, u.upTo, u.end-1))
		}
		// A history begins at its log's start, so an older upload may know more.
		for _, e := range slices.Backward(u.epochs) {
			if len(history) > 0 && e.StartOffset < history[0].StartOffset && e.Epoch == history[0].Epoch {
				history[0] = e
			} else if len(history) == 0 || e.StartOffset < history[0].StartOffset && e.Epoch < history[0].Epoch {
				history = slices.Insert(history, 0, e)
			}
		}
	}
	return history
}

// epochOf is the epoch in which an offset was written; −1 if the history does not reach it.
func epochOf(history []checkpoint.Epoch, offset int64) int32 {
	for _, e := range slices.Backward(history) {
		if e.StartOffset <= offset {
			return e.Epoch
		}
	}
	return -1
}
