// Package journal changes a partition's files so that a crash at any point
// loses nothing, and so that the change can be undone byte for byte.
//
// A run has three stages. First it syncs, under .logtool, every new file and all
// that it will remove; running out of room here leaves the partition as it was.
// Then it commits a journal of steps. Then it takes the steps, each of which is
// atomic and may be repeated, in an order that is safe for a broker that starts
// between any two. Whoever finds a journal takes its steps again.
//
// docs/files.md describes the stored format.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Version is the newest version of the stored format. Every later release must
// read them all, and each document is written in the oldest that can say it.
const Version = 2

// Names under the state directory, or under an undo directory's part for one partition.
const (
	recordFile = "record"     // in a run's directory, once the run is complete
	draftFile  = "record.new" // the record until then
	tempFile   = "temp"
)

var runName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^undo-(\d{6,})$`) })

// journal is a run in progress.
type journal struct {
	Command string `json:"command"`
	Steps   []step `json:"steps"`
	// Before and After are the logs as they were and as they will be. A log in
	// any other state has been changed by somebody else.
	Before  digests `json:"before"`
	After   digests `json:"after"`
	Run     string  `json:"run,omitempty"`      // the run's directory
	RunRoot string  `json:"run_root,omitempty"` // where that is, if not in the state directory
	Undoes  bool    `json:"undoes,omitempty"`   // Run is to be removed, not completed
	// Creates and Removes say that the partition's directory comes or goes with the run.
	Creates bool `json:"creates,omitempty"`
	Removes bool `json:"removes,omitempty"`
	// MovesTo is the name that the directory is given at the end.
	MovesTo string `json:"moves_to,omitempty"`
	// Report may be absent, and a reader may pass over it, in any version.
	Report *report `json:"report,omitempty"`
}

// What a step does.
const (
	opInstall = "install" // rename Staged over the file, unless that is done
	opCut     = "cut"     // shorten the file to Size
	opRemove  = "remove"
	opLine    = "line" // set the number on one line of an offset checkpoint
)

type step struct {
	name
	Op     string             `json:"op"`
	Staged string             `json:"staged,omitempty"`
	From   string             `json:"from,omitempty"` // the log that Staged is a link to
	Size   int64              `json:"size,omitempty"`
	Line   *checkpoint.Offset `json:"line,omitempty"`
	Adds   bool               `json:"adds,omitempty"` // Line, to a checkpoint that lacks it
	Sync   bool               `json:"sync,omitempty"` // must be durable before the next

	phase    phase
	unstaged *unstaged // in the place of Staged
}

// putsLine reports whether a line comes or goes with the step.
func (s step) putsLine() bool { return s.Line != nil && (s.Adds || s.Line.Offset == checkpoint.NoLine) }

// record is how to undo a run.
type record struct {
	Command  string    `json:"command"`
	Time     time.Time `json:"time"`
	Files    []saved   `json:"files"`    // in the order of the changes
	Segments digests   `json:"segments"` // as the run left them
	Damaged  bool      `json:"damaged,omitempty"`
	Created  bool      `json:"created,omitempty"` // the run made the partition's directory
	Move     *move     `json:"move,omitempty"`
	// Continues may be passed over, in any version: the runs are then undone one by one.
	Continues bool `json:"continues,omitempty"`
}

// saved is what one file was. With none of Kept, Moved and Line, it did not exist.
type saved struct {
	name
	Attr   vfs.Attr           `json:"attr,omitzero"`
	Kept   string             `json:"kept,omitempty"`  // a file beside the record
	Moved  string             `json:"moved,omitempty"` // the log that it has become
	Digest digest             `json:"digest,omitzero"`
	Pieces []savedPiece       `json:"pieces,omitempty"` // none if Kept is the whole file
	Line   *checkpoint.Offset `json:"line,omitempty"`
	Became int64              `json:"became,omitempty"` // the number that the run put on Line
}

// savedPiece is a range of the kept file, or of the file as the run left it.
type savedPiece struct {
	Kept     bool  `json:"kept,omitempty"`
	Position int64 `json:"position"`
	Length   int64 `json:"length"`
}

type document interface {
	*journal | *record
	check() error
	version() int
}

func (j *journal) version() int {
	if j.Creates || j.Removes || j.MovesTo != "" || slices.ContainsFunc(j.Steps, func(s step) bool { return s.State || s.From != "" || s.putsLine() }) {
		return 2
	}
	return 1
}

func (r *record) version() int {
	if r.Created || r.Move != nil || slices.ContainsFunc(r.Files, func(f saved) bool {
		return f.State || f.Moved != "" || f.Line != nil && (f.Line.Offset == checkpoint.NoLine || f.Became == checkpoint.NoLine)
	}) {
		return 2
	}
	return 1
}

// encode gives a line with the version and the CRC-32 of the JSON that follows.
func encode[D document](doc D) ([]byte, error) {
	body, err := json.Marshal(doc)
	return append(fmt.Appendf(nil, "logtool-undo %d %08x\n", doc.version(), crc32.ChecksumIEEE(body)), body...), err
}

func decode[D document](data []byte, doc D) error {
	head, body, _ := bytes.Cut(data, []byte("\n"))
	var version int
	var sum uint32
	if _, err := fmt.Sscanf(string(head), "logtool-undo %d %x", &version, &sum); err != nil {
		return errors.New("it is not logtool's undo data")
	}
	if version < 1 || version > Version {
		return fmt.Errorf("its format is version %d, and this logtool reads up to version %d", version, Version)
	}
	if sum != crc32.ChecksumIEEE(body) {
		return errors.New("its checksum does not match")
	}
	if err := json.Unmarshal(body, doc); err != nil {
		return err
	}
	return doc.check()
}

func load[D document](path string, doc D) error {
	data, err := source.ReadFile(vfs.Host, path)
	if err != nil {
		return err
	}
	if err := decode(data, doc); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// plain reports whether a stored name stays inside its directory.
func plain(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, `/\`)
}

func (j *journal) check() error {
	for _, s := range j.Steps {
		sound := s.Op == opInstall && plain(s.Staged) || s.Op == opCut && s.Size >= 0 || s.Op == opRemove || s.Op == opLine && s.Line != nil
		if !sound || !plain(s.Name) || s.From != "" && !plain(s.From) {
			return fmt.Errorf("the step %q on %q is malformed", s.Op, s.Name)
		}
	}
	if j.Run != "" && !runName().MatchString(j.Run) {
		return fmt.Errorf("%q is not the name of a run", j.Run)
	}
	return errors.Join(j.Before.check(), j.After.check(), checkMove(j.MovesTo))
}

func (r *record) check() error {
	for _, f := range r.Files {
		_, known := r.Segments[f.Moved]
		sound := plain(f.Name) && (f.Kept == "" || plain(f.Kept)) && (f.Moved == "" || known)
		for _, p := range f.Pieces {
			sound = sound && p.Position >= 0 && p.Length >= 0 && p.Position|p.Length < 1<<40
		}
		if !sound {
			return fmt.Errorf("the entry for %q is malformed", f.Name)
		}
	}
	return errors.Join(r.Segments.check(), r.Move.check())
}
