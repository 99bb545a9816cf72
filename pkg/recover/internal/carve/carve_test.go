package carve_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover/internal/carve"
	"logtool/pkg/segment/batch"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inMemory gives a job whose output goes to a simulated disk.
func inMemory(t *testing.T, image []byte) carve.Job {
	root := filepath.FromSlash("/disk/out")
	t.Cleanup(memfs.New(string(filepath.Separator)).Mount())
	return carve.Job{Image: bytes.NewReader(image), Path: "disk.img", Size: int64(len(image)), Out: root}
}

// carve holds every piece against what was written, and gives the share that came back.
func (d *disk) carve(job carve.Job) (*carve.Result, float64) {
	d.t.Helper()
	result, err := carve.Run(d.t.Context(), job)
	check(d.t, err)
	seen := map[string]int{}
	for _, p := range result.Pieces {
		data, err := source.ReadFile(vfs.Host, layout.Path(p.Path, p.FirstOffset, layout.Log))
		check(d.t, err)
		homes, before := slices.Collect(maps.Keys(d.files)), ""
		for h := new(batch.Header); len(data) > 0; data = data[h.Size:] {
			if err := h.Verify(data); err != nil {
				d.t.Fatal(err)
			}
			b := string(data[:h.Size])
			if before != "" && !slices.Equal(d.owners[before], d.owners[b]) && d.seamless(before, b) {
				homes = slices.Clone(d.owners[b])
			}
			before = b
			if homes = slices.DeleteFunc(homes, func(name string) bool { return !slices.Contains(d.owners[b], name) }); len(homes) == 0 {
				d.t.Fatalf("the piece from offset %d, of %.3q, has offset %d of %q", p.FirstOffset, p.Sample.Key, h.BaseOffset, d.owners[b])
			}
			if seen[b]++; seen[b] > len(d.owners[b]) && !h.Attributes.Has(batch.Control) {
				d.t.Fatalf("offset %d of %q came back twice", h.BaseOffset, d.owners[b])
			}
		}
	}
	return result, float64(len(seen)) / float64(len(d.owners))
}

func TestPartitionsComeBackAndNeverMix(t *testing.T) {
	seeds := uint64(4)
	if os.Getenv("LOGTOOL_LONG") != "" {
		seeds = 200
	}
	for name, c := range map[string]struct {
		styles []style
		pieces int // at most, for each partition of a disk that has lost nothing; 0 for any number
	}{
		"one producer":  {[]style{{topic: "a", producer: 7}, {topic: "b", producer: 7}}, 2},
		"no producer":   {[]style{{topic: "a", producer: -1}, {topic: "b", producer: 7}}, 2},
		"nested":        {[]style{{topic: "a", producer: -1, nests: true}}, 2},
		"transactions":  {[]style{{topic: "a", producer: 7, commits: true}}, 2},
		"equal markers": {[]style{{topic: "a", producer: 7, size: 300, commits: true}}, 0},
		"compacted":     {[]style{{topic: "a", producer: 7, compacted: true}}, 0},
		"equal":         {[]style{{topic: "a", producer: 7, size: 333}, {topic: "b", producer: -1, size: 333}}, 0},
		"equal to page": {[]style{{topic: "a", producer: 7, size: 1024}, {topic: "b", producer: -1, size: 1023}}, 0},
		"equal tails":   {[]style{{topic: "a", producer: 7, size: 700, padded: true}}, 0},
	} {
		var back float64
		var pieces, runs int
		for seed := range seeds {
			for _, lost := range []float64{0, 0.1} {
				t.Run(fmt.Sprint(name, "/", seed, "/", lost), func(t *testing.T) {
					d := newDisk(t, seed, c.styles...)
					if result, share := d.carve(inMemory(t, d.image(lost))); lost == 0 {
						back, pieces, runs = back+share, pieces+len(result.Pieces), runs+1
					}
				})
			}
		}
		if partitions := runs * 3 * len(c.styles); back < 0.99*float64(runs) || c.pieces > 0 && pieces > c.pieces*partitions {
			t.Errorf("%s: %.1f%% of %d partitions came back, in %d pieces", name, 100*back/float64(runs), partitions, pieces)
		}
	}
}

func TestLiveFilesAreLeftOutAndCheckpointsName(t *testing.T) {
	d := newDisk(t, 1, style{topic: "a", producer: 7})
	whole, _ := d.carve(inMemory(t, d.image(0)))
	text := "0\n1\n"
	for _, p := range whole.Pieces {
		if p.Sample.Key == "a-2" {
			text += fmt.Sprintf("a 2 %d\n", p.LastOffset+1)
		}
	}
	job := inMemory(t, slices.Concat([]byte(text), make([]byte, page-len(text)), d.image(0)))
	live := layout.Partition{Source: vfs.Host, Dir: filepath.Join(job.Out, "live")}
	live.Topic, live.Number = "a", 1
	check(t, vfs.MkdirAll(live.Dir))
	for i, file := range d.files["a-1"][1:] { // retention has taken the first
		check(t, vfs.WriteFile(layout.Path(live.Dir, int64(i), layout.Log), bytes.NewReader(file), vfs.Attr{Mode: 0o644}))
	}
	job.Except = []layout.Partition{live}
	result, _ := d.carve(job)
	var got []string
	for _, p := range result.Pieces {
		got = append(got, fmt.Sprint(p.Sample.Key, " ", p.Topic, " ", p.Witness, " ", p.Bytes == int64(len(d.files["a-1"][0]))))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"a-0   false", "a-1 a live-files true", "a-2 a checkpoint false"}) {
		t.Errorf("got the pieces %q", got)
	}
}

type failing struct {
	io.ReaderAt
	from int64
}

var errDisk = errors.New("input/output error")

func (f failing) ReadAt(p []byte, pos int64) (int, error) {
	if pos+int64(len(p)) > f.from {
		return int(max(f.from-pos, 0)), errDisk
	}
	return f.ReaderAt.ReadAt(p, pos)
}

func TestFailedReadNamesItsPlace(t *testing.T) {
	job := inMemory(t, make([]byte, 6<<20))
	job.Image = failing{job.Image, 5 << 20}
	if _, err := carve.Run(t.Context(), job); !errors.Is(err, errDisk) || !strings.Contains(err.Error(), "disk.img: position 5242880:") {
		t.Errorf("got %v", err)
	}
}

func TestImageThatChangesLeavesNoPiece(t *testing.T) {
	d := newDisk(t, 1, style{topic: "a", producer: 7})
	image := d.files["a-0"][0]
	job := inMemory(t, image)
	job.Progress = func(int64, int64) { image[len(image)-3]++ }
	_, err := carve.Run(t.Context(), job)
	if left, _ := vfs.Host.ReadDir(job.Out); err == nil || !strings.Contains(err.Error(), "changed while") || len(left) > 0 {
		t.Errorf("got %v, and %v", err, left)
	}
}

func TestLargeBatchesComeBackWholeOrSplit(t *testing.T) {
	d := newDisk(t, 1)
	var log []byte
	for i := range int64(5) {
		log = append(log, d.encode(batch.New(2*i, batch.Codec(i), batch.Record{Value: d.noise(1 << 20)}, batch.Record{}))...)
	}
	const split = 900 * page
	image := slices.Concat(log[split:], make([]byte, -len(log)&(page-1)), d.noise(page), log[:split])
	result, err := carve.Run(t.Context(), inMemory(t, image))
	if check(t, err); len(result.Pieces) != 1 || result.Pieces[0].Bytes != int64(len(log)) || result.Joined != 1 {
		t.Errorf("got %d pieces, %d batches joined", len(result.Pieces), result.Joined)
	}
}

func TestFalseHeadersAreNotFollowed(t *testing.T) {
	d := newDisk(t, 1)
	header := d.encode(batch.New(0, batch.None, batch.Record{Value: make([]byte, 8<<20)}))[:batch.HeaderSize]
	job := inMemory(t, append(bytes.Repeat(header, 1000), make([]byte, 9<<20)...))
	counted := &counting{ReaderAt: job.Image}
	job.Image = counted
	result, err := carve.Run(t.Context(), job)
	if check(t, err); len(result.Pieces) > 0 || counted.bytes.Load() > job.Size*5/4 {
		t.Errorf("got %d pieces, and read %d bytes of %d", len(result.Pieces), counted.bytes.Load(), job.Size)
	}
}

type counting struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (c *counting) ReadAt(p []byte, pos int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, pos)
}
