package segfile

import (
	"context"
	"slices"

	"logtool/pkg/segment/evidence"
)

// lower gives a file that begins badly the vacant name just below its own, if other files
// witness that name and none its own. That keeps the order of the files, and only lets the
// chain judge batches that the name would have ruled out unheard.
func lower(ctx context.Context, p *evidence.Partition, placed []Ref, i int, names []int64) (base int64, err error) {
	ref, reach := placed[i], int64(0)
	epochs, err := p.Epochs()
	if slices.Contains(p.Listing.Snapshots, ref.Base) || len(epochs.Claims) > 0 && epochs.Claims[0].StartOffset == ref.Base || err != nil {
		return ref.Base, err
	}
	if i > 0 {
		if reach, err = endOf(ctx, placed[i-1]); err != nil {
			return ref.Base, err
		}
		reach = max(reach, placed[i-1].Base+1)
	}
	f, err := Open(ctx, ref)
	if err != nil {
		return ref.Base, err
	}
	defer f.Close()
	head, whole, err := f.batchAt(0)
	vacant := slices.DeleteFunc(slices.Clone(names), func(name int64) bool { return name < reach || name >= ref.Base })
	if whole && reach <= head.BaseOffset && head.BaseOffset < ref.Base {
		if vacant = slices.DeleteFunc(vacant, func(name int64) bool { return name > head.BaseOffset }); len(vacant) > 0 {
			return slices.Max(vacant), err
		} else if i > 0 && head.BaseOffset == reach {
			return reach, err
		}
	}
	if len(vacant) == 0 || f.Size == 0 {
		return ref.Base, err
	}
	return slices.Min(vacant), err
}
