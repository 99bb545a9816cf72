package cmd

import (
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"logtool/cmd/internal/screen"
)

type progressBar struct {
	*mpb.Bar
	screen *mpb.Progress
}

// progress draws a bar on a terminal, once work has taken a second.
func (e *env) progress() func(done, total int64) {
	if screen.TerminalWidth(e.stderr) == 0 {
		return nil
	}
	start := time.Now()
	return func(done, total int64) {
		if e.bar == nil && done < total && time.Since(start) > time.Second {
			p := mpb.New(mpb.WithOutput(e.stderr), mpb.WithWidth(36))
			e.bar = &progressBar{screen: p, Bar: p.AddBar(total, mpb.BarRemoveOnComplete(),
				mpb.PrependDecorators(decor.Name("checking"), decor.Percentage(decor.WC{W: 6})),
				mpb.AppendDecorators(decor.CountersKibiByte("% .1f of % .1f, "), decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))}
		}
		if e.bar != nil {
			e.bar.SetCurrent(done)
		}
	}
}

func (e *env) endProgress() {
	if e.bar != nil {
		e.bar.Abort(true)
		e.bar.screen.Wait()
		e.bar = nil
	}
}
