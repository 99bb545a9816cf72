package recover

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/time/rate"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/tiered"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/rescue"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
)

// Unreadable is a part of a file that the disk would not give. Without a Length
// it is a whole file or directory, whose size is not known.
type Unreadable struct {
	Path     string `json:"path"`
	Position int64  `json:"position"`
	Length   int64  `json:"length,omitempty"`
}

// copying is the first half of a Recover with an Output.
type copying struct {
	rescue.Copy
	Repair
	whole bool    // the source holds partitions
	told  Outcome // of the copy
}

// recoverCopy copies, unless an earlier call has finished that, and then mends the copy.
func recoverCopy(ctx context.Context, paths []string, repair Repair) (*Outcome, error) {
	c := &copying{Repair: repair, Copy: rescue.Copy{Source: mount.Tree, To: filepath.Clean(repair.Output)}}
	if err := c.open(paths); err != nil {
		return nil, err
	}
	fresh := !c.Finished()
	if fresh {
		if err := c.copy(ctx, paths); err != nil {
			return nil, err
		}
	}
	o, err := &Outcome{DryRun: true, Lost: []Loss{}, Findings: []Finding{}, Undo: []string{}}, error(nil)
	if repair.Output = ""; c.Finished() {
		if o, err = Recover(ctx, []string{c.To}, repair); o == nil {
			return nil, err
		}
	}
	c.tellOfGaps(fresh)
	o.Actions, o.Unreadable = append(append([]Action{}, c.told.Actions...), o.Actions...), c.told.Unreadable
	o.Warnings = append(append([]string{}, c.told.Warnings...), o.Warnings...)
	o.Refusals = append(append([]string{}, c.told.Refusals...), o.Refusals...)
	o.Changed, o.OK = o.Changed || fresh && !c.DryRun, o.OK && len(o.Refusals) == 0
	return o, err
}

// open refuses all that it can before the long read.
func (c *copying) open(paths []string) error {
	flags := c.Repair
	flags.TopicID = "" // which goes by the copy
	if err := errors.Join(flags.validate(nil), (&writer{job: new(job), Writing: c.Writing}).validate(), mount.RefuseWrite(c.To)); err != nil {
		return err
	}
	if len(paths) < 1 || len(paths) > 2 {
		return errSources
	}
	var origins []string
	for _, path := range paths {
		if mount.Local(path) && (within(c.To, path) || within(path, c.To)) {
			return fmt.Errorf("%s: --output and the source, %s, must lie apart", c.To, path)
		}
		origins = append(origins, mount.Tree.Real(path))
	}
	slices.Sort(origins)
	c.From = mount.Inside(paths[0])
	return c.Open(strings.Join(origins, " and "))
}

var errSources = errors.New("--output takes one partition or log directory, or a folder of tiered storage and that partition's local directory")

// locate finds the tree to copy.
func (c *copying) locate(paths []string) error {
	if len(paths) == 2 && !layout.HoldsUploads(mount.Tree, mount.Inside(paths[0])) {
		paths = []string{paths[1], paths[0]}
	}
	target, err := layout.Resolve(mount.Tree, paths[len(paths)-1])
	if err != nil {
		return err
	}
	if c.From, c.whole = target.Path, target.Whole; c.whole && len(paths) == 1 {
		c.warnIfLive(target.LogDir != "" && layout.LogDirLive(mount.Tree, target.LogDir))
		return nil
	} else if c.whole || target.Partitions[0].File != "" {
		return errSources
	}
	place := target.Partitions[0]
	c.warnIfLive(place.Live())
	folder, uploaded := place.Source.(*tiered.Folder)
	if c.Source = place.Source; len(paths) == 2 {
		if c.From = filepath.Clean(mount.Inside(paths[0])); uploaded || !layout.HoldsUploads(mount.Tree, c.From) {
			return errSources
		}
		local, err := layout.List(place.Source, place.Dir)
		if err == nil {
			err = local.RefuseSwap()
		}
		if err == nil {
			folder, err = tiered.Open(mount.Tree, c.From, place.Dir)
		}
		if c.Source = folder; err != nil {
			return err
		}
	}
	if folder != nil {
		c.told.Warnings = append(c.told.Warnings, folder.LeftOut...)
	}
	return c.warnOfStart(place)
}

func (c *copying) warn(path, text string) { c.told.Warnings = append(c.told.Warnings, path+": "+text) }

func (c *copying) warnIfLive(live bool) {
	if c.Live = live; live {
		c.warn(c.From, "a broker or another logtool is writing to it, so the copy is not of one moment")
	}
}

// warnOfStart tells of a log start, which lies outside the partition's directory.
func (c *copying) warnOfStart(place layout.Partition) error {
	files, err := evidence.OfLogDir(mount.Tree, place.LogDir, true)
	if err != nil {
		c.warn(place.Dir, fmt.Sprintf("its log start is not known, so deleted records may be back in the copy: %v", err))
		return nil
	}
	listing, err := layout.List(c.Source, c.From)
	if start, _ := files.Line(checkpoint.LogStart, place.Partition); err == nil && len(listing.Segments) > 0 && start > listing.Segments[0] {
		c.warn(place.Dir, fmt.Sprintf("its log start, %d, stays behind in its log directory, so the copy has the deleted records below that too", start))
	}
	return err
}

func (c *copying) copy(ctx context.Context, paths []string) (err error) {
	if err := c.locate(paths); err != nil {
		return err
	}
	size, err := c.List()
	if err != nil {
		return err
	}
	text := fmt.Sprintf("copy %s from %s", humanize.IBytes(uint64(size)), strings.Join(paths, " and "))
	if c.told.Actions = []Action{{"copy", c.To, text}}; c.DryRun {
		c.told.Actions[0].Message += ", and then mend the copy; a dry run with --output reads no log"
		return nil
	}
	var lock layout.Lock
	defer func() { err = errors.Join(err, lock.Release()) }()
	if err := c.lock(&lock); err != nil {
		return err
	}
	limiter := rate.NewLimiter(rate.Limit(c.Rate), 1<<20)
	c.Pace = func(n, done, total int64) error {
		if c.Progress != nil {
			c.Progress(done, total)
		}
		if c.Rate <= 0 {
			return nil
		}
		return limiter.WaitN(ctx, int(n))
	}
	if err := c.Run(ctx); err != nil {
		return errors.Join(err, fmt.Errorf("%s: the copy is not whole; run the same command again to go on", c.To))
	}
	return nil
}

// lock makes the directory, and keeps a broker from starting on half a copy.
func (c *copying) lock(lock *layout.Lock) error {
	place, err := layout.PartitionAt(vfs.Host, c.To)
	switch {
	case err != nil:
	case place.LogDir != "" && (c.whole || !layout.Loadable(filepath.Base(mount.Tree.Real(c.To)))):
		err = fmt.Errorf("%s: lies in a log directory, where only a partition named TOPIC-N may", c.To)
	case place.LogDir != "":
		err = lock.LogDir(place.LogDir)
	}
	if err == nil {
		err = vfs.MkdirAll(c.To)
	}
	if err != nil || place.LogDir != "" {
		return err
	} else if c.whole {
		return lock.LogDir(c.To)
	}
	return lock.Partition(c.To)
}

// tellOfGaps reports what could not be read. Where that leaves no zeros for a check
// to find, the call that made the copy does not end well.
func (c *copying) tellOfGaps(fresh bool) {
	for _, g := range c.Gaps() {
		path := source.Spell(filepath.Join(c.From, g.Name))
		c.told.Unreadable = append(c.told.Unreadable, Unreadable{path, g.Position, g.Length})
		switch text := "is unreadable, and the copy lacks it"; {
		case g.Length > 0:
			c.warn(path, fmt.Sprintf("unreadable for %s from position %d, which the copy was given as zeros", say.Plural(g.Length, "byte"), g.Position))
		case fresh:
			c.told.Refusals = append(c.told.Refusals, path+": "+text+". Fill it from a replica with --from-replica, or run this again to go on without it")
		default:
			c.warn(path, text)
		}
	}
}
