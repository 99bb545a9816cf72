package dump

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/align"
	"logtool/pkg/segment/evidence"
)

// oneOfEach leaves one replica of each partition, so that a table has each record
// once. It leaves none, and gives an error, of a partition whose copies disagree.
func (o *Options) oneOfEach(ctx context.Context, inputs []input, note func(error)) (_ []input, err error) {
	copies := map[checkpoint.Partition][]input{}
	for _, in := range inputs {
		id := in.place.Identity()
		if !slices.ContainsFunc(copies[id], func(other input) bool { return other.home() == in.home() }) {
			copies[id] = append(copies[id], in)
		}
	}
	chosen := map[checkpoint.Partition]string{}
	for _, in := range inputs {
		id := in.place.Identity()
		if _, done := chosen[id]; done {
			continue
		} else if chosen[id] = in.home(); len(copies[id]) > 1 {
			var failed error
			chosen[id], failed = o.fullestHome(ctx, copies[id], note)
			err = errors.Join(err, failed)
		}
	}
	type file struct{ home, name string }
	seen := map[file]bool{}
	return slices.DeleteFunc(inputs, func(in input) bool {
		f := file{in.home(), in.place.File}
		again := seen[f]
		seen[f] = true
		return again || chosen[in.place.Identity()] != f.home
	}), err
}

func (in input) home() string { return in.place.Source.Real(in.place.Dir) }

// fullestHome gives the home of the replica to write to a table.
func (o *Options) fullestHome(ctx context.Context, copies []input, note func(error)) (string, error) {
	best, err := o.fullest(ctx, copies, "share a folder")
	if err != nil {
		return "", err
	} else if best.lacks > 0 {
		note(fmt.Errorf("%s: is written as the fullest replica, but lacks %d offsets that another has, the first at %d; logtool diff compares them", source.Spell(best.place.Dir), best.lacks, best.from))
	}
	return best.home(), nil
}

// replica is one of several copies, and the offsets that it lacks of what the others have.
type replica struct {
	input
	lacks, from int64
}

// clash says why copies cannot do what they would.
func clash(copies []input, would, why string) error {
	var dirs []string
	for _, in := range copies {
		dirs = append(dirs, source.Spell(in.place.Dir))
	}
	return fmt.Errorf("%s would %s, and %s. Name only one; logtool diff compares them", strings.Join(dirs, " and "), would, why)
}

// fullest finds the replica that lacks the fewest offsets. It refuses copies that disagree.
func (o *Options) fullest(ctx context.Context, copies []input, would string) (best replica, err error) {
	var ids []string
	var replicas []*align.Replica
	for _, in := range copies {
		id, err := evidence.TopicIDIn(in.place.Source, filepath.Join(in.place.Dir, checkpoint.TopicIDFile))
		if id.Sound() {
			ids = slices.Compact(append(ids, id.Claims))
		}
		if err != nil {
			return best, err
		} else if len(ids) > 1 || in.place.File != "" || in.place.Identity().Number < 0 {
			return best, clash(copies, would, "are not whole replicas of one partition")
		}
		log, err := in.open(ctx, stream.Query{MaxBatchBytes: o.MaxBatchBytes}, func(error) {}) // the one that is taken speaks then
		if err != nil {
			return best, err
		}
		opened, err := align.Open(ctx, log)
		if replicas = append(replicas, opened); err != nil {
			return best, err
		}
	}
	lacks, from := make([]int64, len(copies)), make([]int64, len(copies))
	err = align.Walk(ctx, replicas, func(step *align.Step) error {
		for i, has := range step.Has {
			if has >= 0 && has != slices.Max(step.Has) {
				return clash(copies, would, fmt.Sprintf("differ at offset %d", step.From))
			} else if has < 0 && lacks[i] == 0 {
				from[i] = step.From
			}
			if has < 0 {
				lacks[i] += step.To - step.From
			}
		}
		return nil
	})
	n := slices.Index(lacks, slices.Min(lacks))
	for i, r := range replicas {
		if lacks[i] == lacks[n] && len(r.Damage) > 0 { // no other has what lay there, so that must be told
			n = i
		}
	}
	return replica{copies[n], lacks[n], from[n]}, err
}
