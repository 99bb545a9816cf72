package crashtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
)

// start is what becomes of a log directory when a broker starts on it. The model
// reads batches by itself, so that it shares no mistake with the scanner.
type start struct {
	refuses bool            // it does not start, and so loses nothing
	kept    map[record]bool // what it still has afterwards
	// harms are what it then gets wrong without noticing.
	harms map[string]bool
}

type record struct {
	dir    string
	offset int64
}

// frame is a batch of magic 2, or the bytes of a damaged one.
type frame struct {
	position, first, last int64
	intact, abort         bool
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func frames(log []byte) (list []frame) {
	for at := 0; at < len(log); {
		rest := log[at:]
		if len(rest) < 61 {
			return append(list, frame{position: int64(at)})
		}
		size := 12 + int(binary.BigEndian.Uint32(rest[8:]))
		if size < 61 || size > len(rest) {
			return append(list, frame{position: int64(at)})
		}
		first := int64(binary.BigEndian.Uint64(rest))
		list = append(list, frame{int64(at), first, first + int64(binary.BigEndian.Uint32(rest[23:])),
			crc32.Checksum(rest[21:size], castagnoli) == binary.BigEndian.Uint32(rest[17:]), rest[22]&0x20 != 0})
		at += size
	}
	return list
}

func startBroker(files tree) start {
	s := start{kept: map[record]bool{}, harms: map[string]bool{}}
	lines := map[string]int64{}
	for _, name := range checkpoint.OffsetFiles {
		parsed, err := checkpoint.ParseOffsets(files[logDir+"/"+name].Data)
		s.refuses = s.refuses || err != nil
		for _, l := range parsed {
			lines[fmt.Sprintf("%s/%s-%d %s", logDir, l.Topic, l.Number, name)] = l.Offset
		}
	}
	_, clean := files[marker]
	for dir, n := range files {
		if n.Mode.IsDir() && !strings.HasSuffix(dir, "-delete") && (path.Dir(dir) == logDir || dir == events) {
			s.load(files, dir, clean && dir != events, lines[dir+" "+checkpoint.RecoveryPoint], lines[dir+" "+checkpoint.LogStart])
		}
	}
	return s
}

// brokerSegment is a segment as a broker takes it up.
type brokerSegment struct {
	base    int64
	frames  []frame
	swapped bool
}

// segmentsOf lists a partition's segments, with any .swap in the place of those that it covers.
func segmentsOf(files tree, dir string) (list []brokerSegment) {
	var swaps []brokerSegment
	for name, n := range files {
		if path.Dir(name) != dir {
			continue
		}
		if base, suffix, _ := layout.Parse(path.Base(name)); suffix == layout.Log {
			list = append(list, brokerSegment{base, frames(n.Data), false})
		} else if suffix == layout.Log+layout.Swap {
			swaps = append(swaps, brokerSegment{base, frames(n.Data), true})
		}
	}
	for _, swap := range swaps {
		last := swap.frames[len(swap.frames)-1].last
		list = append(slices.DeleteFunc(list, func(s brokerSegment) bool { return s.base >= swap.base && s.base <= last }), swap)
	}
	slices.SortFunc(list, func(a, b brokerSegment) int { return int(a.base - b.base) })
	return list
}

func (s *start) load(files tree, dir string, clean bool, recoveryPoint, logStart int64) {
	_, badEpochs := checkpoint.ParseEpochs(files[dir+"/"+checkpoint.EpochFile].Data)
	id, hasID := files[dir+"/"+checkpoint.TopicIDFile]
	if _, badID := checkpoint.ParseTopicID(id.Data); badEpochs != nil || hasID && badID != nil {
		s.refuses = true
	}
	var kept []frame
	var end int64
	segments := segmentsOf(files, dir)
	for i, seg := range segments {
		active := i == len(segments)-1
		_, indexed := files[file(dir, seg.base, layout.Index)]
		checked := !clean && (active || segments[i+1].base > recoveryPoint)
		bad := slices.IndexFunc(seg.frames, func(f frame) bool { return !f.intact })
		if recovered := checked || !indexed && !seg.swapped; recovered && bad >= 0 {
			seg.frames = seg.frames[:bad]
		} else if !recovered && !seg.swapped {
			s.trust(files, dir, seg, active)
		}
		end = max(end, seg.base)
		for _, f := range seg.frames {
			if f.intact {
				kept, end = append(kept, f), max(end, f.last+1)
			}
		}
		if checked && bad >= 0 {
			break // every later segment is deleted
		}
	}
	if !hasID && dir != events || logStart > end {
		return // it is set aside, or all its segments are deleted
	}
	for i, f := range kept {
		if i > 0 && f.first != kept[i-1].last+1 {
			s.harms[fmt.Sprintf("%s: offsets %d to %d do not follow on", dir, kept[i-1].last, f.first)] = true
		}
		for offset := max(f.first, logStart); offset <= f.last; offset++ {
			s.kept[record{dir, offset}] = true
		}
	}
}

// trust notes the harm in a segment that is served unchecked.
func (s *start) trust(files tree, dir string, seg brokerSegment, active bool) {
	harm := func(is bool, suffix, what string) {
		if is {
			s.harms[file(dir, seg.base, suffix)+": "+what] = true
		}
	}
	n := len(seg.frames)
	harm(active && n > 0 && !seg.frames[n-1].intact, layout.Log, "a torn tail is appended after")
	for entry := range slices.Chunk(files[file(dir, seg.base, layout.Index)].Data, 8) {
		harm(len(entry) < 8 || !slices.ContainsFunc(seg.frames, func(f frame) bool {
			return f.position == int64(binary.BigEndian.Uint32(entry[4:])) && f.last == seg.base+int64(binary.BigEndian.Uint32(entry))
		}), layout.Index, "seeks skip records")
	}
	times := files[file(dir, seg.base, layout.TimeIndex)].Data
	harm(bytes.HasSuffix(times, make([]byte, 12)), layout.TimeIndex, "retention deletes the segment")
	aborts := files[file(dir, seg.base, layout.TxnIndex)].Data
	harm(len(aborts) == 0 && slices.ContainsFunc(seg.frames, func(f frame) bool { return f.intact && f.abort }), layout.TxnIndex, "aborted records are delivered")
}

// noWorse checks a start in the middle of a change against those before and
// after it. With lossy, what the finished change gives up may go early.
func (s start) noWorse(before, after start, lossy bool) error {
	if s.refuses {
		if !before.refuses && !after.refuses {
			return fmt.Errorf("a broker would not start")
		}
		return nil
	}
	var wrong []string
	lost := map[string][]int64{}
	for r := range before.kept {
		if !s.kept[r] && (!lossy || after.kept[r]) {
			lost[r.dir] = append(lost[r.dir], r.offset)
		}
	}
	for r := range after.kept {
		if before.refuses && !s.kept[r] && !before.kept[r] { // a broker that did not start had lost none of them
			lost[r.dir] = append(lost[r.dir], r.offset)
		}
	}
	for dir, offsets := range lost {
		wrong = append(wrong, fmt.Sprintf("a broker would lose offsets %d to %d of %s", slices.Min(offsets), slices.Max(offsets), dir))
	}
	for harm := range s.harms {
		if !before.harms[harm] && !after.harms[harm] {
			wrong = append(wrong, "at a broker's start, "+strings.TrimPrefix(harm, logDir+"/"))
		}
	}
	return problems(wrong)
}
