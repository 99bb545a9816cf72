package recover

import (
	"context"
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/carve"
)

// Carving says how Carve is to work.
type Carving struct {
	// Except names log directories or partitions. What their files hold is left out.
	Except []string
	// Progress, if set, is told how many of the image's bytes have been searched.
	Progress func(done, total int64)
}

type (
	// Carved is what Carve found, and what it left out.
	Carved = carve.Result
	// Piece is batches of one partition that Carve has put in a directory.
	Piece = carve.Piece
)

// Carve searches a block device or a disk image for batches, such as those of a
// deleted topic, and writes each partition to a directory under out. Where it is
// unsure that two pieces are one partition, it leaves them apart. The image is only
// read; out must be new or empty, and not on it. A result that comes with an error
// has the pieces that were finished.
func Carve(ctx context.Context, image, out string, how Carving) (*Carved, error) {
	f, size, err := vfs.OpenImage(image)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if vfs.LiesOn(out, image) {
		return nil, fmt.Errorf("%s: lies on %s, where writing would destroy what is to be found; name a directory on another disk", out, image)
	}
	if entries, err := vfs.Host.ReadDir(out); err != nil && !source.Missing(err) {
		return nil, err
	} else if len(entries) > 0 {
		return nil, fmt.Errorf("%s: is not empty; name a new directory", out)
	}
	job := carve.Job{Image: f, Path: image, Size: size, Out: out, Progress: how.Progress}
	for _, path := range how.Except {
		live, err := layout.Resolve(vfs.Host, path)
		if err != nil {
			return nil, err
		}
		job.Except = append(job.Except, live.Partitions...)
	}
	if err := vfs.MkdirAll(out); err != nil { // before the long read
		return nil, err
	}
	return carve.Run(ctx, job)
}
