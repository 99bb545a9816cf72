package dump

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

func (p *printer) recordJSON(e *entry, r *batch.Record) {
	if p.text = append(p.text, '{'); p.many {
		p.text = append(p.text, p.label...)
	}
	p.text = append(p.text, `"offset":`...)
	p.text = append(p.offsets.append(p.text, r.Offset), `,"timestamp":`...)
	p.text = p.times.append(p.text, r.Timestamp)
	p.text = append(p.text, `,"key`...)
	p.content(r.Key)
	p.text = append(p.text, `,"value`...)
	p.content(r.Value)
	for i, h := range r.Headers {
		if i == 0 {
			p.field(`,"headers":[{"key`, h.Key)
		} else {
			p.field(`},{"key`, h.Key)
		}
		p.field(`,"value`, h.Value)
		p.spill()
	}
	if len(r.Headers) > 0 {
		p.text = append(p.text, "}]"...)
	}
	if e.Attributes.Has(batch.Control) {
		p.text = append(append(append(p.text, `,"control":"`...), r.ControlType().String()...), '"')
	}
	if e.aborted {
		p.text = append(p.text, `,"aborted":true`...)
	}
	if e.Kind != scan.Intact {
		p.text = append(p.text, `,"damaged":true`...)
	}
	if len(p.decoded) > 0 {
		p.text = append(append(p.text, `,"decoded":`...), p.decoded...)
	} else if p.undecoded != nil {
		p.field(`,"note`, []byte(p.undecoded.Error()))
	}
	p.text = append(p.text, "}\n"...)
}

// pieceBytes of a large field are encoded at a time; a multiple of base64's three.
const pieceBytes = 48 << 10

func (p *printer) field(name string, b []byte) {
	p.text = append(p.text, name...)
	p.content(b)
}

// content finishes a member whose name is open: as null, a string, or base64.
func (p *printer) content(b []byte) {
	if b == nil {
		p.text = append(p.text, `":null`...)
		return
	}
	start := len(p.text)
	p.text = append(p.text, `":"`...)
	var text bool
	if len(b) <= pieceBytes {
		p.text, text = appendEscaped(p.text, b, false)
	} else if text = utf8.Valid(b); text {
		for piece := range slices.Chunk(b, pieceBytes) {
			p.text, _ = appendEscaped(p.text, piece, true)
			p.spill()
		}
	}
	if !text {
		p.text = append(p.text[:start], `_base64":"`...)
		for piece := range slices.Chunk(b, pieceBytes) {
			p.text = base64.StdEncoding.AppendEncode(p.text, piece)
			p.spill()
		}
	}
	p.text = append(p.text, '"')
}

func (p *printer) batchJSON(e *entry) {
	number := func(name string, v int64) { p.text = strconv.AppendInt(append(p.text, name...), v, 10) }
	truth := func(name string, v bool) { p.text = strconv.AppendBool(append(p.text, name...), v) }
	p.text = append(append(p.text, '{'), p.label...)
	number(`"base_offset":`, e.BaseOffset)
	number(`,"last_offset":`, e.LastOffset)
	number(`,"count":`, int64(e.Count))
	number(`,"position":`, e.Position)
	number(`,"size":`, e.Size)
	number(`,"magic":`, int64(e.Magic))
	p.text = append(append(append(p.text, `,"codec":"`...), e.Codec().String()...), '"')
	truth(`,"crc_valid":`, e.Kind.Whole())
	number(`,"max_timestamp":`, e.MaxTimestamp)
	number(`,"leader_epoch":`, int64(e.LeaderEpoch))
	number(`,"producer_id":`, e.ProducerID)
	number(`,"producer_epoch":`, int64(e.ProducerEpoch))
	number(`,"base_sequence":`, int64(e.BaseSequence))
	truth(`,"transactional":`, e.Attributes.Has(batch.Transactional))
	truth(`,"control":`, e.Attributes.Has(batch.Control))
	if e.aborted {
		truth(`,"aborted":`, true)
	}
	if e.Kind != scan.Intact {
		truth(`,"damaged":`, true)
	}
	p.field(`,"segment`, []byte(filepath.Base(e.path)))
	p.text = append(p.text, "}\n"...)
}
