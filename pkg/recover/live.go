package recover

import (
	"slices"
	"time"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// checkSettled is check, for a partition that a broker may be changing. No one
// look at that is consistent, so only what every look shows counts.
func (p *part) checkSettled() error {
	type key struct {
		code, path string
		position   int64
	}
	const looks, attempts = 3, 20
	seen := map[key]int{}
	for look, attempt := 1, 1; ; attempt++ {
		err := p.check(p.job.Depth)
		if p.live = p.live || !p.job.writing && p.Live(); !p.live {
			return err
		}
		if exists, _ := source.Exists(vfs.Host, p.Dir); !exists && source.Missing(err) {
			p.findings = nil // the topic has been deleted
			return nil
		}
		if err != nil && attempt < attempts && p.job.ctx.Err() == nil && (source.Missing(err) || attempt < looks) {
			continue
		} else if err != nil {
			return err
		}
		p.findings = slices.DeleteFunc(p.findings, func(f *finding) bool {
			k := key{code: f.Code, path: f.Path}
			if f.Position != nil {
				k.position = *f.Position
			}
			if seen[k] == look-1 {
				seen[k]++
			}
			return f.Severity != Note && seen[k] < look
		})
		if look++; look > looks || !slices.ContainsFunc(p.findings, func(f *finding) bool {
			return f.Severity != Note && f.Code != openTransaction && f.Code != futureTimestamp
		}) {
			return nil
		}
		time.Sleep(200 * time.Millisecond)
	}
}
