//go:build linux || darwin

package process

import (
	"bytes"
	"compress/gzip"
	encoding "encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/segment/batch"
)

// meeting is a command that meets a hostile segment.
type meeting struct {
	line    string
	decodes bool // it reads the records, and not only the checksums
}

var meetings = []meeting{
	{"verify DIR", false},
	{"verify --deep DIR", true},
	{"dump DIR", true},
	{"recover DIR", false},
	{"recover --deep --heal --salvage DIR", true},
	{"lookup-ts DIR 2026-01-01", true},
	{"lookup-ts DIR 2027-01-01", false},
	{"stat --deep DIR", false},
	{"kafka-dump-log --deep-iteration --files LOG", true},
	{"append DIR", false},
	{"append --format raw --keep-offsets NEW", true},
	{"verify --deep -", true},
}

func (m meeting) piped() bool {
	return strings.HasSuffix(m.line, "NEW") || strings.HasSuffix(m.line, " -")
}

// run waits for the command, and returns its exit code and all that it said.
func (m meeting) run(t *testing.T, dir string) (code int, said string) {
	log, args := filepath.Join(dir, firstLog), strings.Fields(m.line)
	for i := range args {
		args[i] = strings.NewReplacer("DIR", dir, "LOG", log, "NEW", dir+"0").Replace(args[i])
	}
	p := logtool(t, args...).under("-t 11")
	if m.piped() {
		f, err := os.Open(log)
		must(t, err)
		defer f.Close()
		p.Stdin = f
	}
	code = p.wait()
	p.withinCap()
	said = p.stderr.String() + p.stdout.String()
	if strings.Contains(said, "goroutine ") || code != 0 && !m.piped() && !strings.Contains(said, firstLog) && !strings.HasPrefix(said, "No record") {
		t.Errorf("exit %d without naming the file: %.1000s", code, said)
	}
	return code, said
}

// meet runs commands on a segment. Unless the run is long, a costly input meets
// only every sixth, starting from its turn.
func meet(t *testing.T, turn int, segment []byte, check func(m meeting, code int, said string) bool) {
	for i, m := range meetings {
		if !long && turn >= 0 && i%6 != turn%6 {
			continue
		}
		t.Run(m.line, func(t *testing.T) {
			dir := newPartition(t)
			must(t, os.Mkdir(dir, 0o755))
			must(t, os.WriteFile(filepath.Join(dir, firstLog), segment, 0o644))
			for _, index := range []string{"index", "timeindex"} {
				must(t, os.WriteFile(filepath.Join(dir, strings.TrimSuffix(firstLog, "log")+index), nil, 0o644))
			}
			if code, said := m.run(t, dir); !check(m, code, said) {
				t.Errorf("exit %d: %.1000s", code, said)
			}
		})
	}
}

const everyCommand = -1

func TestBombIsRefusedAndNeverCalledDamage(t *testing.T) {
	t.Parallel()
	refused := func(m meeting, code int, said string) bool {
		return !strings.Contains(said, "damage") && (code == 2 && strings.Contains(said, "past the limit") || !m.decodes && (code == 0 || strings.Contains(m.line, "2027")))
	}
	// These turns give each codec two commands that decode, and each such command a codec.
	for turn, codec := range map[int]batch.Codec{1: batch.Gzip, 2: batch.Snappy, 4: batch.LZ4, 5: batch.Zstd} {
		mib := 2048
		if codec == batch.Snappy { // it shrinks nothing more than 21-fold
			mib = 300
		}
		t.Run(codec.String(), func(t *testing.T) { meet(t, turn, batchOf(codec, 1, bomb(codec, mib)), refused) })
	}
	t.Run("legacy", func(t *testing.T) {
		var segment []byte
		for offset, value := int64(0), bomb(batch.Gzip, 300); offset < 100; offset++ {
			segment = append(segment, message(offset, batch.Gzip, value)...)
		}
		meet(t, 0, segment, refused)
	})
}

func TestImpossibleRecordsAreNeverTakenForSound(t *testing.T) {
	t.Parallel()
	nested := message(0, batch.None, []byte("core"))
	for range 200 {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(nested)
		must(t, err)
		must(t, w.Close())
		nested = message(0, batch.Gzip, packed.Bytes())
	}
	body := func(codec batch.Codec) []byte { return oneRecord(0, codec, []byte("value"))[batch.HeaderSize:] }
	fields := encoding.AppendVarint([]byte{0, 0, 0, 1, 1}, math.MaxInt32)
	lz4 := body(batch.LZ4)
	for name, segment := range map[string][]byte{
		"2^31-1 records":  batchOf(batch.None, math.MaxInt32, body(batch.None)),
		"2^31 records":    batchOf(batch.Zstd, 1<<31, body(batch.Zstd)),
		"2^31-1 headers":  batchOf(batch.None, 1, slices.Concat(encoding.AppendVarint(nil, int64(len(fields))), fields)),
		"nested wrappers": nested,
		"lz4 without end": batchOf(batch.LZ4, 1, lz4[:len(lz4)-4]),
	} {
		t.Run(name, func(t *testing.T) {
			meet(t, everyCommand, segment, func(m meeting, code int, _ string) bool {
				// A repair succeeds by dropping the batch, and a lookup may stop at a sound first record.
				return !m.decodes || code > 0 || strings.HasPrefix(m.line, "recover") || strings.HasPrefix(m.line, "lookup-ts")
			})
		})
	}
}

func TestFalseHeadersDoNotSlowTheSearch(t *testing.T) {
	t.Parallel()
	current, legacy := oneRecord(0, batch.None, make([]byte, 9)), message(0, batch.None, make([]byte, 9))
	toEnd := func(left int) int { return max(left, 100) }
	// A value that fills the claimed length makes a message more plausible still.
	filledOut := func(stride int) []byte {
		data := falseHeaders(legacy, stride, 0, toEnd)
		for at := len(oneRecord(0, batch.None, nil)); at+34 <= len(data); at += stride {
			be.PutUint32(data[at+30:], be.Uint32(data[at+8:])-22)
		}
		return data
	}
	for turn, shape := range []struct {
		name string
		make func() []byte
	}{
		{"to the end", func() []byte { return falseHeaders(current, 61, 0, toEnd) }},
		{"a MiB each", func() []byte { return falseHeaders(current, 61, 0, func(int) int { return 1 << 20 }) }},
		{"legacy", func() []byte { return filledOut(34) }},
		{"chained", func() []byte { return falseHeaders(current, 61, 0, func(int) int { return 49 }) }},
		{"overlapping", func() []byte { return falseHeaders(current, 27, 0, func(int) int { return 4000 }) }},
		{"past the end", func() []byte { return falseHeaders(current, 61, 0, func(int) int { return math.MaxInt32 - 12 }) }},
		{"among intact", func() []byte { return falseHeaders(current, 61, 1000, toEnd) }},
		{"every other intact", func() []byte { return falseHeaders(current, 61, 2, toEnd) }},
	} {
		t.Run(shape.name, func(t *testing.T) {
			meet(t, turn, shape.make(), func(m meeting, code int, _ string) bool {
				return code > 0 || !strings.HasPrefix(m.line, "verify") && !strings.HasPrefix(m.line, "dump")
			})
		})
	}
}

func TestHostileTextIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	const good = `{"value":"first"}` + "\n"
	for _, c := range []struct {
		name, format, start string
		rest                io.Reader
		says                string
	}{
		{"endless line", "value", "", endless('x'), "past the limit"},
		{"endless string", "json", `{"value":"`, endless('x'), "past the limit"},
		{"endless object", "json", "{\n", endless('\n'), "past the limit"},
		{"deep nesting", "json", `{"value":`, io.LimitReader(endless('['), 32<<20), "depth"},
		{"many headers", "json", `{"value":1,"headers":[`, strings.NewReader(strings.Repeat("0,", 8<<20) + "0]}"), "past the limit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := newPartition(t)
			input := io.MultiReader(strings.NewReader(good+c.start), c.rest)
			logtool(t, "append", "--format", c.format, dir).reading(input).expect(2, "line 2 of the input", c.says).withinCap()
			if got := fmt.Sprint(&logtool(t, "dump", "--format", "value", dir).expect(0).stdout); got != "first\n" && got != good {
				t.Errorf("the log holds %.100q", got)
			}
		})
	}
}
