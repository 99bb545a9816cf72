package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// appendRun is a partition, and what the last Append to it said.
type appendRun struct {
	t        *testing.T
	dir      string
	result   Appended
	warnings string
}

func newAppendRun(t *testing.T) *appendRun {
	return &appendRun{t: t, dir: filepath.Join(t.TempDir(), "orders-0")}
}

func (a *appendRun) from(ctx context.Context, r io.Reader, in Input) (err error) {
	a.warnings, in.Warn = "", func(err error) { a.warnings += err.Error() + "\n" }
	if in.Timestamp == nil && in.Format != Raw {
		in.Timestamp = new(int64(9))
	}
	a.result, err = Append(ctx, a.dir, r, in)
	return err
}

func (a *appendRun) text(text string, in Input) error {
	return a.from(a.t.Context(), strings.NewReader(text), in)
}

func (a *appendRun) log() (log []byte) {
	for _, path := range fixture.Glob(a.t, a.dir, "*.log") {
		log = append(log, fixture.Read(a.t, path)...)
	}
	return log
}

// holds checks the records, each written as offset@timestamp, key, value and headers.
func (a *appendRun) holds(want ...string) {
	a.t.Helper()
	show := func(b []byte) string {
		if b == nil {
			return "null"
		}
		return fmt.Sprintf("%#q", b)
	}
	var got []string
	for _, r := range appendedRecords(a.t, a.log()) {
		line := fmt.Sprintf("%d@%d %s %s", r.Offset, r.Timestamp, show(r.Key), show(r.Value))
		for _, h := range r.Headers {
			line += fmt.Sprintf(" %s=%s", h.Key, show(h.Value))
		}
		got = append(got, strings.ReplaceAll(line, "`", "'"))
	}
	if !slices.Equal(got, want) {
		a.t.Errorf("the log holds\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (a *appendRun) failed(err error, words ...string) {
	a.t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			a.t.Errorf("got %v, want %q", err, word)
		}
	}
}

func (a *appendRun) warned(words string) {
	a.t.Helper()
	if !strings.Contains(a.warnings, words) {
		a.t.Errorf("warnings are %q, want %q", a.warnings, words)
	}
}

func TestAppendLines(t *testing.T) {
	a := newAppendRun(t)
	fixture.Must(t, a.text("a\r\n\n\xff b ", Input{}))
	fixture.Must(t, a.text("k\tv\tw\n\t\n", Input{KeySeparator: []byte("\t"), Headers: []batch.RecordHeader{{Key: []byte("h"), Value: []byte("1")}}}))
	a.holds("0@9 null 'a'", "1@9 null ''", `2@9 null "\xff b "`, "3@9 'k' 'v\tw' h='1'", "4@9 '' '' h='1'")
	if r := a.result; r.Records != 2 || *r.FirstOffset != 3 || *r.LastOffset != 4 {
		t.Errorf("reported %d records, %d to %d", r.Records, *r.FirstOffset, *r.LastOffset)
	}
	if fixture.Must(t, a.text("", Input{})); a.result != (Appended{}) {
		t.Errorf("no input gives %+v", a.result)
	}
}

func TestAppendSettings(t *testing.T) {
	for codec := range batch.Zstd + 1 {
		a := newAppendRun(t)
		config := partition.Config{Codec: codec, BatchBytes: 200, SegmentBytes: 1000, LeaderEpoch: new(int32(4))}
		fixture.Must(t, a.text(strings.Repeat("0123456789\n", 100), Input{Config: config}))
		fixture.Must(t, a.text("the latest epoch is the default", Input{Config: partition.Config{Codec: codec}}))
		batches := fixture.Split(t, a.log())
		wrong := slices.ContainsFunc(batches, func(b fixture.Located) bool { return b.Codec() != codec || b.LeaderEpoch != 4 || b.Count > 8 })
		if wrong || len(appendedRecords(t, a.log())) != 101 || len(fixture.Glob(t, a.dir, "*.log")) < 2 {
			t.Errorf("%s: %d batches, the first %+v", codec, len(batches), batches[0].Header)
		}
	}
}

func TestAppendRefusesOptionsBeforeCreatingAnything(t *testing.T) {
	for words, in := range map[string]Input{
		"not an input format": {Format: "csv"},
		"--key-separator":     {Format: JSON, KeySeparator: []byte(":")},
		"--keep-offsets":      {KeepOffsets: true},
		"do not apply":        {Format: Raw, Timestamp: new(int64(1))},
		"before 1970":         {Timestamp: new(int64(-5))},
		"cannot be larger":    {MaxRecordBytes: 1 << 30},
	} {
		a := newAppendRun(t)
		if a.failed(a.text("a\n", in), words); len(fixture.Glob(t, filepath.Dir(a.dir), "*")) > 0 {
			t.Errorf("%s: the directory was made", words)
		}
	}
}

func TestAppendStopsAtABadLine(t *testing.T) {
	const before = 30_000 // several writes
	good := strings.Repeat("key:"+strings.Repeat("v", 90)+"\n", before)
	for bad, words := range map[string]string{"no separator\n": "key separator", ":" + strings.Repeat("v", 101) + "\n": "--max-record-bytes"} {
		a := newAppendRun(t)
		a.failed(a.text(good+bad+good, Input{KeySeparator: []byte(":"), MaxRecordBytes: 100}), "line 30001 ", words)
		if got := len(appendedRecords(t, a.log())); got != before || a.result.Records != before {
			t.Errorf("%d records written and %d reported", got, a.result.Records)
		}
	}
}

func TestAppendKeepsWholeLinesBeforeAFailedRead(t *testing.T) {
	a := newAppendRun(t)
	a.failed(a.from(t.Context(), io.MultiReader(strings.NewReader("a\nhalf"), iotest.ErrReader(errors.New("cable out"))), Input{}), "cable out")
	a.holds("0@9 null 'a'")
}

func TestAppendWritesASlowPipeThroughAndDrainsIt(t *testing.T) {
	a := newAppendRun(t)
	r, w := io.Pipe()
	defer func() { fixture.Must(t, w.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- a.from(ctx, r, Input{Format: JSON}) }()
	_, err := io.WriteString(w, `{"value":"a"}`+"\n{\n")
	fixture.Must(t, err)
	for start := time.Now(); len(a.log()) == 0; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the line is not written while the pipe stays open")
		}
	}
	cancel()
	fixture.Must(t, <-done)
	a.holds("0@9 null 'a'")
	a.warned("line 2 had not ended")
}

func TestAppendChecksTheTailFirst(t *testing.T) {
	a := newAppendRun(t)
	fixture.Must(t, a.text("a", Input{}))
	path, sound := fixture.Glob(t, a.dir, "*.log")[0], a.log()
	fixture.Write(t, path, slices.Concat(sound, fixture.Batch(t, 1, 1)[:70]))
	fixture.Must(t, a.text("b", Input{}))
	a.warned("cut a torn tail of 70 bytes")
	a.holds("0@9 null 'a'", "1@9 null 'b'")

	damaged := a.log()
	damaged[len(sound)-2] ^= 1
	fixture.Write(t, path, damaged)
	if err := a.text("c", Input{}); !errors.As(err, new(*batch.CorruptionError)) || !slices.Equal(a.log(), damaged) {
		t.Errorf("appending after damage: %v", err)
	}
}

func TestAppendWarnsOfWhatABrokerWouldMind(t *testing.T) {
	a := newAppendRun(t)
	fixture.Write(t, filepath.Join(filepath.Dir(a.dir), "meta.properties"), []byte("version=1\n"))
	fixture.Must(t, a.text(strings.Repeat("x", 2<<20), Input{}))
	a.warned("only replica")
	a.warned("max.message.bytes")
}

func appendedRecords(t *testing.T, log []byte) (records []batch.Record) {
	t.Helper()
	var d batch.Decoder
	for _, located := range fixture.Split(t, log) {
		fixture.Must(t, d.Check(located.Data))
		b, err := d.Decode(located.Data)
		fixture.Must(t, err)
		records = append(records, b.Records...)
	}
	return records
}
