package recover_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// checkedFrom is where a batch's offset, length and epoch end.
const checkedFrom = 16

// underRandomDamage tries a damaged partition for each of a few seeds, or of 5,000 in a long run.
func underRandomDamage(t *testing.T, try func(*testing.T, *world, []madeBatch)) {
	fixture.SkipSyncs(t)
	seeds := []uint64{953, 1151, 2219, 2287, 2438, 3172, 4024, 4638} // of rare faults
	if os.Getenv("LOGTOOL_LONG") != "" {
		seeds = nil
	}
	for seed := range map[bool]uint64{false: 80, true: 5000}[seeds == nil] {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w, made := randomlyDamaged(t, seed)
			try(t, w, made)
		})
	}
}

// madeBatch is a batch as it was generated, and as the damage left it.
type madeBatch struct {
	path           string
	position       int64
	sound, damaged []byte
}

func (b madeBatch) hit() bool { return !bytes.Equal(b.sound, b.damaged) }

// randomlyDamaged makes a partition of two to five segments, in which some
// records hold batches of their own, and then damages it. Half of the seeds
// have the indexes of the sound log, and the others none.
func randomlyDamaged(t *testing.T, seed uint64) (*world, []madeBatch) {
	random := rand.New(rand.NewPCG(seed, 0))
	dir := filepath.Join(t.TempDir(), "made-0")
	fixture.Must(t, os.Mkdir(dir, 0o755))
	w := &world{t, dir, dir, nil}

	var made []madeBatch
	var log []byte // of all segments
	var ends []int
	offset := int64(1000)
	for range 2 + random.IntN(4) {
		path, start := w.in(fmt.Sprintf("%020d.log", offset)), len(log)
		for size := 1 + random.IntN(15_000); len(log)-start < size; {
			records := fixture.Records(offset, 1+random.IntN(12))
			if random.IntN(4) == 0 {
				records[0].Value = fixture.Batch(t, []int64{random.Int64N(900), 1<<40 + random.Int64N(900)}[random.IntN(2)], 2)
			}
			data := fixture.Encode(t, batch.New(offset, batch.Codec(random.IntN(5)), records...))
			made = append(made, madeBatch{path: path, position: int64(len(log) - start), sound: data})
			log, offset = append(log, data...), offset+int64(len(records))
		}
		fixture.Write(t, path, log[start:])
		ends = append(ends, len(log))
	}
	if seed%2 == 0 {
		w.recover(recover.Repair{Writing: recover.Writing{NoUndo: true}})
	}

	damage(random, log, ends)
	files := map[string][]byte{}
	for i, b := range made {
		made[i].damaged, log = log[:len(b.sound)], log[len(b.sound):]
		files[b.path] = append(files[b.path], made[i].damaged...)
	}
	for path, data := range files {
		fixture.Write(t, path, data)
	}
	return w, made
}

// damage writes zeros or noise over a few ranges, every third across a segment's end.
func damage(random *rand.Rand, log []byte, ends []int) {
	for range 1 + random.IntN(4) {
		at, length := random.IntN(len(log)), []int{1, 1, 4, 100, 3000}[random.IntN(5)]
		if random.IntN(3) == 0 {
			at = max(0, ends[random.IntN(len(ends))]-random.IntN(length+1))
		}
		for i, noise := at, random.IntN(2); i < min(at+length, len(log)); i++ {
			log[i] = byte(random.Uint32()) * byte(noise)
		}
	}
}
