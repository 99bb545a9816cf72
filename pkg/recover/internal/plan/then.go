package plan

import "slices"

// Then is the plan followed by one that was made over it. The second's content is
// put in terms of the files as they are now.
func (p Plan) Then(next Plan) Plan {
	changes := slices.Clone(next.Changes)
	for i, c := range changes {
		changes[i].Content = Content{}
		for _, piece := range c.Content.pieces {
			if at := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Path == piece.Path }); at >= 0 {
				changes[i].Content.addRange(p.Changes[at].Content, piece.Position, piece.Position+piece.Length)
			} else {
				changes[i].Content.add(piece)
			}
		}
	}
	p = p.With(changes...)
	p.Actions, p.Lost = slices.Concat(p.Actions, next.Actions), slices.Concat(p.Lost, next.Lost)
	p.AltersLog, p.MendsInside = p.AltersLog || next.AltersLog, p.MendsInside || next.MendsInside
	return p
}
