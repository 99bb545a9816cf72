package tiered

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

const (
	log       = ".log"
	index     = ".index"
	timeIndex = ".timeindex"
	txnIndex  = ".txnindex"
	snapshot  = ".snapshot" // as of the upload's end
	epochs    = ".leader_epoch_checkpoint"

	indexes      = ".indexes"
	manifestFile = ".rsm-manifest"
)

// upload is one segment, in tiered storage or else local.
type upload struct {
	tree     source.Tree
	stem     string // of its paths
	suffixes []string
	local    bool

	parts     map[string]object // by suffix
	base, end int64
	whole     bool               // end is the segment's own, and not where damage hides the rest
	epochs    []checkpoint.Epoch // its leader's
	upTo      int64              // the offset before which it is the log's
}

// manifest is what Aiven's plugin says of an upload.
type manifest struct {
	ChunkIndex     chunkIndex
	SegmentIndexes map[string]*struct{ Position, Size int64 }
	Compression    bool
	Encryption     *struct{}
	Segment        *struct{ EndOffset int64 } `json:"remoteLogSegmentMetadata"`
}

var inIndexes = map[string]string{"offset": index, "timestamp": timeIndex, "transaction": txnIndex, "producerSnapshot": snapshot, "leaderEpoch": epochs}

func (u *upload) load(suffix string) ([]byte, error) {
	return u.parts[suffix].read(u.stem+suffix, 0, math.MaxInt64)
}

// mayHold reports whether a segment with this base can have an offset, and an end after it.
func (u *upload) mayHold(offset int64) bool {
	return offset >= u.base && offset-u.base <= math.MaxInt32 && offset < math.MaxInt64
}

// describe finds the upload's parts and its end, and reads little.
func (u *upload) describe() (err error) {
	u.parts = map[string]object{}
	for _, suffix := range u.suffixes {
		if u.parts[suffix], err = stored(u.tree, u.stem+suffix); err != nil {
			return err
		}
	}
	if older, has := u.parts[".leader-epoch-checkpoint"]; has {
		u.parts[epochs] = older
	}
	switch {
	case u.local:
		delete(u.parts, snapshot) // which is as of its start
	case slices.Contains(u.suffixes, manifestFile):
		err = u.followManifest()
	default:
		err = u.recognise()
	}
	if err != nil || u.whole {
		return err
	}
	w, err := u.walk(math.MaxInt64, true)
	u.end, u.whole = w.end, w.position == u.parts[log].size
	return err
}

func (u *upload) followManifest() error {
	data, err := u.load(manifestFile)
	if err != nil {
		return err
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return fmt.Errorf("%s: is not a manifest: %w", u.stem+manifestFile, err)
	} else if m.Encryption != nil {
		return fmt.Errorf("%s: is encrypted, as its manifest says. Only a broker whose plugin has the key can read it", u.stem+log)
	}
	all, has := u.parts[indexes]
	for name, at := range m.SegmentIndexes {
		if at == nil || !has || inIndexes[name] == "" {
			continue
		} else if at.Position < 0 || at.Size < 0 || at.Size > all.size-at.Position {
			return fmt.Errorf("%s: has %d bytes, but its manifest puts %d at position %d", u.stem+indexes, all.size, at.Size, at.Position)
		}
		u.parts[inIndexes[name]] = all.part(at.Position, at.Size)
	}
	if m.Segment != nil && u.mayHold(m.Segment.EndOffset) {
		u.end, u.whole = m.Segment.EndOffset+1, true
	}
	if m.Compression {
		u.parts[log], err = unpacked(u.parts[log], u.stem+log, m.ChunkIndex)
	}
	return err
}

// recognise goes by the first bytes. With an index of its own beside it, a log that
// begins with neither a frame nor a batch is only damaged.
func (u *upload) recognise() error {
	head, err := u.parts[log].read(u.stem+log, 0, headerSize)
	switch _, indexed := u.parts[index]; {
	case err != nil:
	case bytes.HasPrefix(head, frameMagic):
		u.parts[log], err = unpacked(u.parts[log], u.stem+log, chunkIndex{})
	case !indexed && len(head) == headerSize && binary.BigEndian.Uint64(head)-uint64(u.base) > math.MaxInt32 && slices.Max(head) > 0:
		err = fmt.Errorf("%s: begins with neither a batch nor a zstd frame, and has no manifest; it may be encrypted", u.stem+log)
	}
	return err
}

// readEpochs takes the history that came with the upload, or else its batches'.
func (u *upload) readEpochs() error {
	data, err := u.load(epochs)
	if u.local {
		if data, err = source.ReadFile(u.tree, filepath.Join(filepath.Dir(u.stem), checkpoint.EpochFile)); source.Missing(err) {
			err = nil
		}
	}
	stored, fault := checkpoint.ParseEpochs(data)
	u.epochs = slices.DeleteFunc(stored, func(e checkpoint.Epoch) bool { return e.StartOffset >= u.end })
	if err != nil || fault == nil && len(u.epochs) > 0 {
		return err
	}
	w, err := u.walk(math.MaxInt64, false)
	u.epochs = w.epochs
	return err
}
