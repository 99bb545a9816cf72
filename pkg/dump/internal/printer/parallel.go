package printer

import (
	"cmp"
	"errors"

	"logtool/pkg/dump/internal/pipeline"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
)

// parallel sends a stream down a pipeline of printers.
type parallel struct {
	*pipeline.Pipeline[stream.Batch]
}

func (o *Output) startParallel(s *stream.Stream) parallel {
	limit := cmp.Or(s.MaxBatchBytes, batch.DefaultMaxBytes)
	return parallel{pipeline.Start(worker{printer: o.newPrinter(s)}, func(await func() error) pipeline.Printer[stream.Batch] {
		p := o.newPrinter(s)
		p.await = await
		p.selector.Bound(min(limit, pipeline.WorkerBytes))
		return worker{p, limit > pipeline.WorkerBytes}
	})}
}

func (p parallel) Take(b *stream.Batch) (more bool, err error) {
	return true, p.Pipeline.Take(b, b.Data, b.Codec())
}

// worker is a printer in a pipeline.
type worker struct {
	*printer
	bounded bool // below the query's limit
}

func (w worker) Print(b *stream.Batch, data []byte) error {
	b.Data = data
	_, err := w.Take(b)
	if w.bounded && errors.Is(err, batch.ErrTooLarge) {
		return pipeline.ErrDeclined
	}
	return err
}
