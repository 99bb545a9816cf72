package plan

import (
	"slices"

	"logtool/pkg/internal/checkpoint"
)

// Packed is the lists of a plan in a third of the memory, with next to no pointers
// for the collector to follow. A call holds the plans of all its partitions at once.
type Packed struct{ recorded }

// maxPackedBytes is the most content in memory that is worth copying.
const maxPackedBytes = 16 << 10

// Pack takes the changes, actions and losses out of the plan, unless it holds code
// or much content.
func (p *Plan) Pack() Packed {
	held := 0
	for _, c := range p.Changes {
		for _, piece := range c.Content.pieces {
			held += len(piece.Data)
		}
		if c.Derive != nil || c.Write != nil || held > maxPackedBytes {
			return Packed{}
		}
	}
	t := tape{dir: p.Place.Dir, recorded: recorded{data: make([]byte, 0, 1024)}}
	t.plan(p)
	p.Changes, p.Actions, p.Lost, t.data = nil, nil, nil, slices.Clone(t.data)
	return Packed{t.recorded}
}

// Unpack puts back what Pack took from this plan.
func (p *Plan) Unpack(packed Packed) {
	if packed.data != nil {
		(&tape{dir: p.Place.Dir, recorded: packed.recorded, reading: true}).plan(p)
	}
}

func (t *tape) plan(p *Plan) {
	list(t, &p.Changes, t.change)
	list(t, &p.Actions, func(a *Action) { t.texts(&a.Action, &a.Path, &a.Message) })
	list(t, &p.Lost, func(l *Loss) {
		t.texts(&l.Path)
		t.number(&l.Bytes)
		optional(t, &l.FirstOffset, t.number)
		optional(t, &l.LastOffset, t.number)
	})
}

func (t *tape) change(c *Change) {
	t.texts(&c.Path)
	t.flag(&c.Remove)
	t.number(&c.Length)
	t.number(&c.Was)
	list(t, &c.Content.pieces, t.piece)
	optional(t, &c.Line, func(line *checkpoint.Offset) {
		t.texts(&line.Topic)
		integer(t, &line.Number)
		t.number(&line.Offset)
	})
}

func (t *tape) piece(p *Piece) {
	if t.texts(&p.Path); p.Path == "" {
		t.bytes(&p.Data)
	} else {
		t.source(&p.Source)
	}
	t.number(&p.Position)
	t.number(&p.Length)
	t.number(&p.End)
}
