package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
)

// route is what goes to one partition of the cluster: files of one directory, or
// else replicas, of which one is then chosen.
type route struct {
	to   checkpoint.Partition
	from []input
}

func (in input) path() string { return source.Spell(filepath.Join(in.place.Dir, in.place.File)) }

func (r *route) path() string {
	if len(r.from) > 1 {
		return source.Spell(r.from[0].place.Dir)
	}
	return r.from[0].path()
}

func (r *Replaying) routes(paths []string) (routes []*route, err error) {
	known := map[checkpoint.Partition]*route{}
	for _, path := range paths {
		inputs, err := r.sources(path)
		if err != nil {
			return nil, err
		}
		for _, in := range inputs {
			to, err := r.target(in)
			if err != nil {
				return nil, err
			}
			if known[to] == nil {
				known[to] = &route{to: to}
				routes = append(routes, known[to])
			}
			if err := known[to].add(in); err != nil {
				return nil, err
			}
		}
	}
	if len(routes) == 0 {
		return nil, fmt.Errorf("%s: holds no partition to send", strings.Join(paths, ", "))
	}
	return routes, nil
}

// sources lists what a path holds. Of a log directory it leaves out Kafka's own topics.
func (r *Replaying) sources(path string) ([]input, error) {
	if path == "-" {
		return nil, errors.New("replay needs files, which it can read again to resume, not a stream")
	}
	target, err := layout.Resolve(mount.Tree, path)
	if err != nil {
		return nil, err
	}
	inputs, _, err := r.Select.resolve(mount.Tree, []string{path})
	if err != nil || !target.Whole {
		return inputs, err
	}
	var left []string
	for _, in := range inputs {
		if in.place.Internal() {
			left = append(left, in.place.Topic)
		}
	}
	if len(left) > 0 {
		r.Select.Warn(fmt.Errorf("%s: internal topics are left out: %s", path, strings.Join(slices.Compact(left), ", ")))
	}
	if len(target.Aside) > 0 {
		r.Select.Warn(fmt.Errorf("%s: set-aside directories such as %s are left out, unless named", path, filepath.Base(target.Aside[0].Dir)))
	}
	return slices.DeleteFunc(inputs, func(in input) bool { return in.place.Internal() }), nil
}

func (r *Replaying) target(in input) (checkpoint.Partition, error) {
	to := checkpoint.Partition{Topic: cmp.Or(r.Topic, in.place.Topic), Number: *cmp.Or(r.Partition, &in.place.Number)}
	switch {
	case layout.KindOf(in.place.File) != layout.BatchFile:
		return to, fmt.Errorf("%s: holds no records; name logs, or their directory", in.path())
	case in.place.Topic == "" && (r.Topic == "" || r.Partition == nil):
		return to, fmt.Errorf("%s: is in no directory named TOPIC-N, so give both --topic and --partition", in.path())
	case in.place.Internal() && r.Topic == "":
		return to, fmt.Errorf("%s: belongs to an internal topic, and is sent only where --topic says", in.path())
	}
	return to, nil
}

func (r *route) add(in input) error {
	b := in.place
	for _, other := range r.from {
		a := other.place
		switch sameDir := a.Source.Real(a.Dir) == b.Source.Real(b.Dir); {
		case sameDir && a.File == b.File:
			return nil
		case sameDir && a.File != "" && b.File != "":
		case !sameDir && a.File == "" && b.File == "" && a.Partition == b.Partition:
		default:
			return fmt.Errorf("%s and %s would both go to %s-%d; name only one in a run", other.path(), in.path(), r.to.Topic, r.to.Number)
		}
	}
	r.from = append(r.from, in)
	slices.SortStableFunc(r.from, func(x, y input) int { return strings.Compare(x.place.File, y.place.File) })
	return nil
}

func (r *route) chooseReplica(ctx context.Context, o *Options) error {
	if len(r.from) == 1 || r.from[0].place.File != "" {
		return nil
	}
	const would = "go to one partition"
	best, err := o.fullest(ctx, r.from, would)
	if err != nil {
		return err
	} else if best.lacks > 0 {
		return clash(r.from, would, "each lack records that another has")
	}
	r.from = []input{best.input}
	return nil
}
