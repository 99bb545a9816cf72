package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/dump/internal/columnar"
	"logtool/pkg/dump/internal/printer"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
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

// replica is how far one copy of a partition reaches.
type replica struct {
	dir        string
	topicID    string
	start, end int64
}

// oneOfEach leaves one replica of each partition, so that the table has each record
// once: the one that ends last, and of those the one that starts first.
func oneOfEach(ctx context.Context, inputs []input, note func(error)) ([]input, error) {
	copies := map[checkpoint.Partition][]input{}
	for _, in := range inputs {
		id := in.place.Identity()
		if !slices.ContainsFunc(copies[id], func(other input) bool { return other.home() == in.home() }) {
			copies[id] = append(copies[id], in)
		}
	}
	chosen, several := map[checkpoint.Partition]string{}, 0
	for _, in := range inputs {
		id := in.place.Identity()
		if chosen[id] != "" {
			continue
		} else if chosen[id] = in.home(); len(copies[id]) > 1 {
			best, err := longest(ctx, copies[id], note)
			if err != nil {
				return nil, err
			}
			chosen[id], several = best.home(), several+1
		}
	}
	if several > 0 {
		note(fmt.Errorf("the paths hold several replicas of %d of the partitions; of each, only the one that ends last is written", several))
	}
	return slices.DeleteFunc(inputs, func(in input) bool { return chosen[in.place.Identity()] != in.home() }), nil
}

func (in input) home() string { return in.place.Source.Real(in.place.Dir) }

func longest(ctx context.Context, copies []input, note func(error)) (input, error) {
	var all []replica
	best := 0
	for i, in := range copies {
		r, err := in.describe(ctx)
		if err != nil {
			return input{}, err
		}
		all = append(all, r)
		other := slices.IndexFunc(all, func(o replica) bool { return o.topicID != r.topicID && o.topicID != "" && r.topicID != "" })
		if i > 0 && (in.place.Identity().Number < 0 || in.place.File != "" || copies[0].place.File != "" || other >= 0) {
			return input{}, fmt.Errorf("%s and %s would share a folder, and are not two whole replicas of one partition; give each an --output of its own", all[max(other, 0)].dir, r.dir)
		}
		if r.end > all[best].end || r.end == all[best].end && r.start < all[best].start {
			best = i
		}
	}
	for _, r := range all {
		if b := all[best]; r.start < min(b.start, r.end) {
			note(fmt.Errorf("%s: its offsets %d-%d are left out, since %s is written in its place; a run on it alone with --to %d adds them", r.dir, r.start, min(b.start, r.end)-1, b.dir, b.start))
		}
	}
	return copies[best], nil
}

func (in input) describe(ctx context.Context) (replica, error) {
	log, err := logview.OpenPlaced(ctx, in.place, in.logDir)
	if err != nil {
		return replica{}, err
	}
	end, err := log.End(ctx)
	id, idErr := evidence.TopicIDIn(in.place.Source, filepath.Join(in.place.Dir, checkpoint.TopicIDFile))
	return replica{in.place.Dir, id.Claims, log.Start, end.Offset}, errors.Join(err, idErr)
}
