package recover

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/magiconair/properties"

	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/space"
)

// Usage is what a partition, or a directory that a broker has set aside, holds, and why.
type Usage struct {
	Path      string `json:"path"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Bytes     int64  `json:"bytes"` // of its logs, leftovers and undo data
	// Settings are those that the reasons go by.
	Settings []Setting `json:"settings"`
	// NextStartOffset is where the log starts once a broker has applied those
	// settings. It is nil if that cannot be told.
	NextStartOffset *int64   `json:"next_start_offset,omitempty"`
	Reasons         []Reason `json:"reasons"` // largest first
	// Damaged means that an error was met, so that a broker may do otherwise.
	Damaged bool `json:"damaged"`
}

// Setting is one of a topic's, as it is in force on a node.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Origin is "topic", "broker" or "cluster" for what the metadata log has; "file" or
	// "default" if server.properties was given; and otherwise "assumed", for Kafka's default.
	Origin string `json:"origin"`
}

// Reason is why some bytes are there. Two reasons may hold the same bytes.
type Reason struct {
	Code    string `json:"code"`
	Bytes   int64  `json:"bytes"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"` // a command
}

// Retention says for each partition, largest first, why it is not smaller. It changes
// nothing. serverProperties is the broker's file, or "". By default it reads as a quick
// check does, and in full only a compacted partition whose cleaner is behind.
func Retention(ctx context.Context, paths []string, serverProperties string, options Options) ([]Usage, error) {
	options.Depth = cmp.Or(options.Depth, Quick)
	file, err := readProperties(serverProperties)
	if err != nil {
		return nil, err
	}
	j, err := newJob(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(j.tasks, func(t *task) bool { return t.File != "" }); i >= 0 {
		return nil, fmt.Errorf("%s: is a file; name the partition's directory", source.Spell(filepath.Join(j.tasks[i].Dir, j.tasks[i].File)))
	}
	j.levels = true
	if err := j.start(false); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var all []*space.Usage
	inquiry := space.Inquiry{Now: time.Now().UnixMilli(), Properties: file}
	j.each(j.tasks, func(t *task) error {
		u, err := j.explain(t, inquiry)
		if u != nil {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, u)
		}
		return err
	})
	err = j.err()
	for _, d := range j.dirs {
		aside, asideErr := d.explainAside()
		all, err = append(all, aside...), errors.Join(err, asideErr)
	}
	return largestFirst(all), err
}

// explain looks again if a running broker has taken a file away meanwhile, and
// gives nil if it has taken the partition.
func (j *job) explain(t *task, inquiry space.Inquiry) (*space.Usage, error) {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		d, err := t.home.env.ExamineSettled(t.Partition, &t.home.LogDir, j.scope)
		if err != nil {
			return nil, err
		} else if d.Listing == nil {
			return nil, nil
		}
		if u, err := inquiry.Explain(d); !source.Missing(err) || !d.Live || attempt == attempts {
			return u, err
		}
	}
}

func (d *logDir) explainAside() (usages []*space.Usage, _ error) {
	image, err := d.env.Metadata()
	if err != nil || !d.Whole {
		return nil, err
	}
	all, err := d.All()
	if err != nil {
		return nil, err
	}
	for _, a := range all.Aside {
		u, err := space.ExplainAside(&d.LogDir, a, image)
		if err != nil {
			return usages, err
		}
		usages = append(usages, u)
	}
	return usages, nil
}

// largestFirst advises a lower limit only for a topic's largest partition: one that
// suits a smaller would delete more from the others than it says.
func largestFirst(all []*space.Usage) []Usage {
	slices.SortFunc(all, func(a, b *space.Usage) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Dir, b.Dir)) })
	usages, largest := []Usage{}, map[string]*space.Usage{}
	for _, u := range all {
		if l := largest[u.Topic]; l == nil || u.LogBytes > l.LogBytes {
			largest[u.Topic] = u
		}
	}
	for _, u := range all {
		out := Usage{source.Spell(u.Dir), u.Topic, u.Number, u.Bytes, []Setting{}, u.Start, []Reason{}, u.Damaged}
		for _, s := range u.Settings {
			out.Settings = append(out.Settings, Setting(s))
		}
		for _, r := range u.Reasons {
			if r.Lowers != "" && u != largest[u.Topic] {
				r.Fix = ""
			} else if r.Lowers != "" {
				r.Message += ". " + r.Lowers
			}
			out.Reasons = append(out.Reasons, Reason{r.Code, r.Bytes, r.Message, r.Fix})
		}
		usages = append(usages, out)
	}
	return usages
}

func readProperties(path string) (*space.Properties, error) {
	if path == "" {
		return nil, nil
	}
	data, err := source.ReadFile(mount.Tree, path)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := parsed.Map()
	if values["log.dirs"]+values["log.dir"]+values["process.roles"] == "" {
		return nil, fmt.Errorf("%s: is not a broker's server.properties: it sets neither process.roles nor log.dirs", path)
	}
	return &space.Properties{Path: path, Values: values}, nil
}
