package plan

import "slices"

// Moves reports whether the plan ends by giving a set-aside directory its name back.
func (p Plan) Moves() bool { return p.Place.Holder(p.Place.Dir) != p.Place.Dir }

// InHolder is the plan with the paths that its files have before that.
func (p Plan) InHolder() Plan {
	p.Changes = slices.Clone(p.Changes)
	for i := range p.Changes {
		c := &p.Changes[i]
		c.Path, c.Content.pieces = p.Place.Holder(c.Path), slices.Clone(c.Content.pieces)
		for n, piece := range c.Content.pieces {
			c.Content.pieces[n].Path = p.Place.Holder(piece.Path)
		}
	}
	p.Place.Dir = p.Place.Holder(p.Place.Dir)
	return p
}
