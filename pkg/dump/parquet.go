package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"logtool/pkg/dump/internal/columnar"
	"logtool/pkg/dump/internal/printer"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
)

// makeOutput refuses a place where the folders would keep a broker from starting.
func makeOutput(output string) error {
	if err := mount.RefuseWrite(output); err != nil {
		return err
	}
	dir, err := filepath.Abs(output)
	for ; err == nil && filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		// What cannot be looked into holds no broker that this process could harm.
		if inside, _ := layout.IsLogDir(vfs.Host, vfs.Host.Real(dir)); inside {
			return fmt.Errorf("--output %s: lies in the log directory %s, where it can keep a broker from starting", output, dir)
		}
	}
	return cmp.Or(err, vfs.MkdirAll(output))
}

// export writes an input's rows to its folder. At a failure the file that was open does not appear.
func (in input) export(ctx context.Context, q stream.Query, out *printer.Output, output string) (files int64, err error) {
	folder, before := columnar.NewFolder(output, in.place.Identity()), out.Rows
	out.To = folder
	if err = cmp.Or(in.print(ctx, q, out), ctx.Err()); err == nil {
		err = folder.Commit()
	}
	out.Rows, out.Failed = before+folder.Rows, nil // the next folder may fare better
	return folder.Files, errors.Join(err, folder.Discard())
}
