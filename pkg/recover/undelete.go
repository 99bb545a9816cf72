package recover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// holder is the partition under the name that its directory has now.
func (t *task) holder() layout.Partition {
	place := t.Partition
	place.Dir = place.Holder(place.Dir)
	return place
}

// revive makes a task of each -delete directory that is to come back. All else
// then takes it for the partition that it will be.
func (w *writer) revive() error {
	for _, d := range w.dirs {
		if !w.scope.Undelete || d.Path == "" || d.readOnly != nil {
			continue
		}
		all, err := d.All()
		if err != nil {
			return err
		}
		binned := slices.DeleteFunc(slices.Clone(all.Aside), func(a layout.Aside) bool { return a.Kind != layout.Delete || a.Scaffold() })
		for _, a := range binned {
			if err := w.reviveOne(d, all, a, binned); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) reviveOne(d *logDir, all *layout.Target, a layout.Aside, binned []layout.Aside) error {
	place := a.Revived(d.Source)
	taken, err := source.Exists(d.Source, place.Dir)
	byOwnName := func(p layout.Partition) bool { return p.File == "" && d.Source.Real(p.Dir) == d.Source.Real(a.Dir) }
	standsFor := func(p layout.Partition) bool {
		return byOwnName(p) || !taken && p.Partition == a.Partition && p.Holder(p.Dir) == p.Dir
	}
	named := slices.ContainsFunc(d.Asked, byOwnName)
	if err != nil || !d.Whole && !slices.ContainsFunc(d.Asked, standsFor) {
		return err
	}
	replaced := func(t *task) bool { return t.home == d && standsFor(t.Partition) }
	w.tasks, d.tasks, d.Asked = slices.DeleteFunc(w.tasks, replaced), slices.DeleteFunc(d.tasks, replaced), slices.DeleteFunc(d.Asked, standsFor)
	refuse := func(format, command string) {
		w.extra.Refusals = append(w.extra.Refusals, a.Dir+": "+fmt.Sprintf(format, command))
	}
	switch rival, same, err := w.rivalOf(d, a); {
	case err != nil:
		return err
	case same && !named: // it was moved there, and nothing was deleted
	case same:
		refuse("the partition is in place, and this is an older copy. To compare them: %s", say.Command("diff", rival, say.QuotePath(a.Dir)))
	case rival != "":
		refuse("the topic has been created again, and a broker's next start deletes this. To put these records into the new one: %s", say.Command("adopt", a.Dir, say.QuotePath(rival)))
	case !named && slices.ContainsFunc(binned, func(b layout.Aside) bool { return b != a && b.Partition == a.Partition }):
		refuse("the partition was deleted more than once. If this is the one to bring back: %s", say.Command("recover", a.Dir, "--undelete"))
	default:
		t := &task{Partition: place, home: d}
		w.tasks, d.tasks, d.Asked = append(w.tasks, t), append(d.tasks, t), append(d.Asked, place)
		all.Aside = slices.DeleteFunc(all.Aside, func(b layout.Aside) bool { return b == a })
		all.Partitions = append(all.Partitions, place)
		slices.SortStableFunc(all.Partitions, func(a, b layout.Partition) int { return cmp.Compare(a.Topic, b.Topic) })
	}
	return nil
}

// rivalOf finds the directory that has a's partition on its node, and tells
// whether that is of the same topic.
func (w *writer) rivalOf(home *logDir, a layout.Aside) (dir string, same bool, err error) {
	for _, d := range w.dirs {
		all, err := d.All()
		if err != nil {
			return "", false, err
		}
		for _, p := range all.Of(a.Topic) {
			if d.env == home.env && p.Number == a.Number {
				its, err1 := evidence.TopicID(p.Source, p.Dir)
				own, err2 := evidence.TopicID(home.Source, a.Dir)
				return p.Dir, own.Claims != "" && own.Claims == its.Claims, errors.Join(err1, err2)
			}
		}
	}
	return "", false, nil
}
