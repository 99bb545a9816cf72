package plan

import (
	"reflect"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

// Its literals have no keys, so that a new field must be given a value here.
func everyField() Plan {
	const dir = "data/orders-\xff0"
	pieces := []Piece{{vfs.Host, dir + "/0.log", nil, 7, 1 << 40, 1 << 40}, {nil, "", []byte("marker"), 3, 6, 1<<40 + 6}, {vfs.Host, "replica/0.log", nil, 0, 1, 1<<40 + 7}}
	return Plan{
		Place: layout.Partition{Dir: dir},
		Changes: []Change{
			{dir + "/0.log", false, Content{pieces}, nil, nil, 5, nil, 0},
			{dir + "0/beside", true, Content{}, nil, nil, 0, nil, 0},
			{"data/checkpoint", false, Content{}, nil, nil, 0, &checkpoint.Offset{Partition: checkpoint.Partition{Topic: "orders", Number: 9}, Offset: 16}, checkpoint.NoLine},
		},
		Actions: []Action{{"cut", dir, dir + " is cut"}, {"remove", "", ""}},
		Lost:    []Loss{{dir + "/0.log", 2081, new(int64(0)), new(int64(23))}, {"", 0, nil, nil}},
	}
}

func TestAPackedPlanComesBackWhole(t *testing.T) {
	p := everyField()
	packed := p.Pack()
	if p.Changes != nil || p.Actions != nil || p.Lost != nil {
		t.Errorf("it still holds %+v", p)
	}
	if p.Unpack(packed); !reflect.DeepEqual(p, everyField()) {
		t.Errorf("got  %+v\nwant %+v", p, everyField())
	}
}

func TestAPlanWithCodeOrMuchContentStaysAsItIs(t *testing.T) {
	for name, c := range map[string]Change{
		"code":    {Derive: func() ([]byte, error) { return nil, nil }},
		"content": {Content: Bytes(make([]byte, maxPackedBytes+1))},
	} {
		p := everyField().With(c)
		packed := p.Pack()
		before := len(p.Changes)
		if p.Unpack(packed); before != 4 || len(p.Changes) != 4 || p.Changes[3].Size() != c.Size() || (p.Changes[3].Derive == nil) != (c.Derive == nil) {
			t.Errorf("%s: %d changes once packed, and then %+v", name, before, p.Changes)
		}
	}
}
