package carve_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/carve"
	"logtool/pkg/segment/batch"
)

// Any disk can be carved, and each piece is sound batches in order, in the output
// directory. The disk is a page of text, and a log that breaks at a page's edge.
func FuzzDisk(f *testing.F) {
	one := func(offset int64, value string) batch.Batch {
		return batch.New(offset, batch.None, batch.Record{Timestamp: fixture.Epoch, Value: []byte(value)})
	}
	f.Add("0\n1\nt 0 2\n", fixture.Encode(f, one(0, "the first value"), one(1, "another")), uint16(0))
	f.Add("version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAZA", fixture.Encode(f, one(7, "a value that lies on two pages"), fixture.Marker(1, 8, batch.Abort)), uint16(75))
	f.Add("", fixture.Encode(f, one(0, "\x01\x02\x00\x02t0123456789abcdef\x00")), uint16(0))
	image := make([]byte, 4*page)
	f.Fuzz(func(t *testing.T, text string, log []byte, split uint16) {
		fuzzing.Bound(t, 128, 0) // a header may claim a batch of the largest size
		log = fuzzing.Sealed(log[:min(len(log), page)])
		at := int(split) % (len(log) + 1)
		clear(image)
		copy(image[:page], text)
		copy(image[page:], log[at:])
		size := 2 * page
		if at > 0 {
			size += page
			copy(image[size-at:], log[:at])
		}
		out := fuzzing.Dir(t, nil)
		result, err := carve.Run(t.Context(), carve.Job{Image: bytes.NewReader(image[:size]), Path: "disk.img", Size: int64(size), Out: out})
		check(t, err)
		for _, p := range result.Pieces {
			listing, err := layout.List(vfs.Host, p.Path)
			check(t, err)
			last, batches := p.FirstOffset-1, int64(0)
			for _, base := range listing.Segments {
				data, err := source.ReadFile(vfs.Host, layout.Path(p.Path, base, layout.Log))
				check(t, err)
				for h := new(batch.Header); len(data) > 0; data, last, batches = data[h.Size:], h.LastOffset, batches+1 {
					if err := h.Verify(data); err != nil || h.BaseOffset <= last {
						t.Fatalf("offset %d follows %d: %v", h.BaseOffset, last, err)
					}
				}
			}
			if filepath.Dir(p.Path) != out || last != p.LastOffset || batches != p.Batches {
				t.Fatalf("%+v holds %d batches up to offset %d", p, batches, last)
			}
		}
	})
}
