package recover_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

func (w *world) zero(segment int, b fixture.Located) {
	w.edit(w.file(segment, ".log"), func(data []byte) []byte { clear(data[b.Position : b.Position+b.Size]); return data })
}

// segmented is lone, with a segment for each list of batches.
func segmented(t *testing.T, segments ...[]batch.Batch) *world {
	w := lone(t, fixture.Encode(t, segments[0]...))
	for _, batches := range segments[1:] {
		fixture.Write(t, w.in(fmt.Sprintf("%020d.log", batches[0].BaseOffset)), fixture.Encode(t, batches...))
	}
	w.recover(recover.Repair{Writing: recover.Writing{NoUndo: true}})
	return w
}

// A broker and Kafka's classes wrote these markers, under both transaction versions.
func TestReplacementMarkersHaveKafkasEpoch(t *testing.T) {
	for _, name := range []string{"clean/txn-0", "workloads/stopped.1/s674-delete-v2-0", "workloads/stopped.1/s64-delete-v2-0", "workloads/stopped.1/s1942-delete-v1-0"} {
		w, tried := &world{T: t, dir: fixture.Copy(t, name)}, 0
		w.logDir = w.dir
		for n := range fixture.Glob(t, w.dir, "*.log") {
			batches := w.batches(n)
			for i, b := range batches {
				if !b.Attributes.Has(batch.Control) || b.Data[b.Size-9] != byte(batch.Abort) || i == len(batches)-1 {
					continue
				}
				sound := fixture.Read(t, w.file(n, ".log"))
				w.zero(n, b)
				if w.recover(salvage).Changed {
					if got := w.batches(n)[i]; got.BaseOffset == b.BaseOffset { // or else it ended no transaction
						if tried++; got.ProducerID != b.ProducerID || got.ProducerEpoch != b.ProducerEpoch {
							t.Errorf("%s: got %+v, want %+v", name, got.Header, b.Header)
						}
					}
					_, err := recover.Undo(t.Context(), w.dir, "")
					fixture.Must(t, err)
				}
				fixture.Write(t, w.file(n, ".log"), sound)
			}
		}
		if tried == 0 {
			t.Errorf("%s: no marker was replaced", name)
		}
	}
}

func TestEachWitnessOfATransactionVersion(t *testing.T) {
	at := func(epoch int16, b batch.Batch) batch.Batch { b.ProducerEpoch = epoch; return b }
	for name, c := range map[string]struct {
		earlier, own, want int16
		next               batch.Batch
	}{
		"nothing bumps":             {0, 0, 0, fixture.Transactional(8, 4, 1)},
		"an earlier marker bumped":  {1, 1, 2, fixture.Transactional(8, 4, 1)},
		"that was only a timeout":   {1, 2, 2, fixture.Transactional(8, 4, 1)},
		"the next batch is higher":  {0, 0, 1, at(1, fixture.Transactional(7, 4, 1))},
		"the next batch is not":     {1, 1, 1, at(1, fixture.Transactional(7, 4, 1))},
		"only another's was higher": {0, 0, 0, at(1, fixture.Transactional(8, 4, 1))},
	} {
		w := lone(t, fixture.Encode(t, fixture.Transactional(7, 0, 1), at(c.earlier, fixture.Marker(7, 1, batch.Abort)),
			at(c.own, fixture.Transactional(7, 2, 1)), at(c.want, fixture.Marker(7, 3, batch.Abort)), c.next))
		w.zero(0, w.batches(0)[3])
		if o := w.recover(salvage); !o.OK || w.batches(0)[3].ProducerEpoch != c.want {
			t.Errorf("%s: %+v, %+v", name, w.batches(0)[3].Header, o)
		}
	}
}

func TestASnapshotTellsTheTransactionVersion(t *testing.T) {
	w := lone(t, fixture.Encode(t, fixture.Transactional(7, 0, 1), fixture.Marker(7, 1, batch.Abort), fixture.Transactional(8, 2, 1)))
	producers := []checkpoint.Producer{{ID: 7, Epoch: 1, LastSequence: -1, LastOffset: -1, TransactionStart: -1}}
	snapshot, err := binary.Append([]byte{0, 1, 0, 0, 0, 0, 0, 0, 0, 1}, binary.BigEndian, producers)
	fixture.Must(t, err)
	binary.BigEndian.PutUint32(snapshot[2:], crc32.Checksum(snapshot[6:], crc32.MakeTable(crc32.Castagnoli)))
	fixture.Write(t, w.in("00000000000000000002.snapshot"), snapshot)
	w.zero(0, w.batches(0)[1])
	if o := w.recover(salvage); !o.OK || w.batches(0)[1].ProducerEpoch != 1 {
		t.Errorf("%+v, %+v", w.batches(0)[1].Header, o)
	}
}

func TestAbortsOfALostSegment(t *testing.T) {
	for _, suffix := range []string{"", ".deleted"} {
		w := segmented(t, []batch.Batch{fixture.Transactional(7, 0, 3)},
			[]batch.Batch{fixture.Transactional(7, 3, 3), fixture.Marker(7, 6, batch.Abort)},
			[]batch.Batch{fixture.Transactional(7, 7, 2), fixture.Marker(7, 9, batch.Commit)})
		want, aborts := committed(t, w.dir), w.file(1, ".txnindex")
		fixture.Must(t, os.Rename(aborts, aborts+suffix))
		w.remove(w.file(1, ".log"))
		if o := w.recover(salvage); !o.OK || committed(t, w.dir) != want || alarms(w.verify(recover.Deep).Findings) != "" {
			t.Errorf("%q: %+v leaves\n%s", suffix, o, committed(t, w.dir))
		}
	}
}

// More are open here than a diagnosis keeps copies of.
func TestManyOpenTransactions(t *testing.T) {
	var opening, ending []batch.Batch
	for id := range int64(200) {
		opening, ending = append(opening, fixture.Transactional(id, id, 1)), append(ending, fixture.Marker(id, 200+id, batch.Abort))
	}
	w := segmented(t, opening, ending[:60], ending[60:100])
	findings := w.verify(recover.Full).Findings
	if len(findings) != 11 || *findings[0].FirstOffset != 100 || !strings.HasPrefix(findings[10].Message, "90 more") {
		t.Fatalf("%+v", findings)
	}

	// A batch from later has the segment read twice, from the same state.
	sound, b := fixture.Read(t, w.file(1, ".txnindex")), w.batches(1)
	w.edit(w.file(1, ".log"), func(data []byte) []byte { copy(data[b[30].Position:], b[50].Data); return data })
	if o := w.recover(salvage); !o.OK || !slices.Equal(fixture.Read(t, w.file(1, ".txnindex")), sound) {
		t.Errorf("%+v", o)
	}

	w.remove(w.file(2, ".txnindex"))
	w.zero(2, w.batches(2)[5])
	if o := w.recover(salvage); len(o.Refusals) != 1 || strings.Count(o.Refusals[0], "may have ended") != 50 || !strings.Contains(o.Refusals[0], "85 more") {
		t.Errorf("%+v", o.Refusals)
	}
}

// The index has no checksum. Whichever bit of it is wrong, a salvage asks or is right.
func TestAFlippedAbortEntryEndsNoWrongTransaction(t *testing.T) {
	log := fixture.Encode(t,
		fixture.Transactional(6, 0, 2), fixture.Transactional(7, 2, 2), fixture.Marker(6, 4, batch.Commit), fixture.Marker(7, 5, batch.Abort),
		fixture.Transactional(7, 6, 2), fixture.Marker(7, 8, batch.Commit))
	const entryBytes = 34
	for bit := range 8 * entryBytes {
		if at := bit / 8; at%8 != 1 && at%8 != 6 { // the low byte of each field, and a high one
			continue
		}
		w := lone(t, log)
		want, batches := committed(t, w.dir), w.batches(0)
		w.zero(0, batches[2])
		w.zero(0, batches[3])
		w.xor(w.file(0, ".txnindex"), int64(bit/8), 1<<(bit%8))
		o := w.recover(recover.Repair{Salvage: true, Transactions: map[int64]recover.Ending{6: recover.Committed, 7: recover.Aborted}})
		if got := committed(t, w.dir); !o.OK || got != want {
			t.Errorf("bit %d of byte %d: %v leaves\n%s", bit%8, bit/8, o.Refusals, got)
		}
	}
}
