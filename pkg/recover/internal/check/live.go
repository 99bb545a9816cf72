package check

import (
	"slices"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
)

// ExamineSettled is Examine, for a partition that a broker may be changing. No one
// look at that is consistent, so only what every look shows counts.
func (e *Env) ExamineSettled(place layout.Partition, home *LogDir, scope Scope) (*Diagnosis, error) {
	type key struct {
		code, path string
		position   int64
	}
	const looks, attempts = 3, 20
	seen := map[key]int{}
	for look, attempt := 1, 1; ; attempt++ {
		p, err := e.Examine(place, home, scope)
		if !p.Live && (e.Held || !place.Live()) {
			return p, err
		}
		if exists, _ := source.Exists(p.Source, p.Dir); !exists && source.Missing(err) {
			return &Diagnosis{Env: e, Partition: place}, nil // the topic has been deleted
		}
		if err != nil && attempt < attempts && e.Ctx.Err() == nil && (source.Missing(err) || attempt < looks) {
			continue
		} else if err != nil {
			return nil, err
		}
		p.Findings = slices.DeleteFunc(p.Findings, func(f *Finding) bool {
			k := key{code: f.Code, path: f.Path}
			if f.Position != nil {
				k.position = *f.Position
			}
			if seen[k] == look-1 {
				seen[k]++
			}
			return f.Severity != Note && seen[k] < look
		})
		if look++; look > looks || !slices.ContainsFunc(p.Findings, func(f *Finding) bool {
			return f.Severity != Note && f.Code != OpenTransaction && f.Code != FutureTimestamp
		}) {
			return p, nil
		}
		time.Sleep(200 * time.Millisecond)
	}
}
