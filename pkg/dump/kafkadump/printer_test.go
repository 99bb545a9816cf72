package kafkadump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

// numbered is a batch whose values start with their offsets.
func numbered(t *testing.T, first int64, count, padding int, codec batch.Codec) (encoded []byte, lines string) {
	records := make([]batch.Record, count)
	var text strings.Builder
	for i := range records {
		records[i].Value = fmt.Appendf(nil, "%d%s", first+int64(i), strings.Repeat("x", padding))
		fmt.Fprintf(&text, "| payload: %s\n", records[i].Value)
	}
	return fixture.Encode(t, batch.New(first, codec, records...)), fmt.Sprintf("baseOffset: %d\n%s", first, &text)
}

var batchDetails = regexp.MustCompile(` lastOffset: .*`)

// dumpValues prints a log, and returns what follows the heading, with batches' lines cut short.
func dumpValues(t *testing.T, log []byte) (stdout, stderr string, err error) {
	path := filepath.Join(t.TempDir(), "0.log")
	fixture.Write(t, path, log)
	var out, remarks bytes.Buffer
	err = Dump(t.Context(), &out, &remarks, []string{path}, Options{PrintDataLog: true, SkipRecordMetadata: true})
	_, stdout, _ = strings.Cut(batchDetails.ReplaceAllString(out.String(), ""), "Log starting offset: 0\n")
	_, stderr, _ = strings.Cut(remarks.String(), "\n")
	return stdout, stderr, err
}

func TestManyLoadsKeepTheirOrderAndGaps(t *testing.T) {
	var log []byte
	var want, gaps strings.Builder
	for i, next := 0, int64(0); i < 300; i++ {
		if i%7 == 3 {
			fmt.Fprintf(&gaps, "  %d is followed by %d\n", next-1, next+2)
			next += 2
		}
		padding := 200
		if i == 100 || i == 101 { // too much for a worker: as stored, and decompressed
			padding = 100_000
		}
		encoded, lines := numbered(t, next, 50, padding, batch.Codec(i%5))
		log, next = append(log, encoded...), next+50
		want.WriteString(lines)
	}
	if stdout, stderr, err := dumpValues(t, log); err != nil || stdout != want.String() || stderr != gaps.String() {
		t.Errorf("%d bytes, want %d; %v; gaps:\n%s", len(stdout), want.Len(), err, stderr)
	}
}

func TestNothingIsPrintedPastABatchThatFails(t *testing.T) {
	var batches [][]byte
	var lines []string
	for i := range int64(200) {
		encoded, text := numbered(t, 50*i, 50, 200, batch.None)
		batches, lines = append(batches, encoded), append(lines, text)
	}
	for _, bad := range []int{0, 23, 90, 199} {
		for _, codec := range []batch.Codec{batch.None, batch.Zstd} {
			log := slices.Clone(batches)
			log[bad], _ = numbered(t, int64(50*bad), 50, 200, codec)
			log[bad][batch.HeaderSize] = 1 // a record's length of -1, or no frame
			want := strings.Join(lines[:bad], "") + fmt.Sprintf("baseOffset: %d\n", 50*bad)
			place := fmt.Sprintf(": position %d: ", len(slices.Concat(log[:bad]...)))
			if stdout, _, err := dumpValues(t, slices.Concat(log...)); stdout != want || !strings.Contains(fmt.Sprint(err), place) {
				t.Errorf("batch %d, %s: %d bytes, want %d; %v", bad, codec, len(stdout), len(want), err)
			}
		}
	}
}

// fullDisk takes so many writes, and counts those that come after.
type fullDisk struct{ room int }

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.room--; d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestAFailedWriteEndsTheRun(t *testing.T) {
	paths, _ := writeLog(t, 400, 1)
	disk := &fullDisk{room: 3}
	err := Dump(t.Context(), disk, io.Discard, paths, Options{PrintDataLog: true})
	if !errors.Is(err, ErrGaveUp) || !errors.Is(err, io.ErrShortWrite) || disk.room != -1 {
		t.Errorf("%v, after %d failed writes", err, -disk.room)
	}
}
