package kraft

import (
	"slices"

	"logtool/pkg/internal/schema"
)

// Voter is a controller of a dynamic quorum, with its address.
type Voter struct {
	Replica
	Listener, Host string
	Port           uint16
}

// Addresses lists the voters, once for each of their listeners.
func (m *Image) Addresses() (voters []Voter) {
	for i, v := range m.voters {
		for _, e := range v.Endpoints {
			voters = append(voters, Voter{m.Voters[i], e.Name, e.Host, e.Port})
		}
	}
	return voters
}

// Quorum makes the quorum dynamic. A voter with several listeners is given once for each.
func (d *Draft) Quorum(voters []Voter) {
	var set []schema.Voter
	for _, v := range voters {
		i := slices.IndexFunc(set, func(o schema.Voter) bool { return o.VoterID == v.Node })
		if i < 0 {
			i, set = len(set), append(set, schema.Voter{VoterID: v.Node, VoterDirectoryID: uuid(v.Directory)})
		}
		set[i].Endpoints = append(set[i].Endpoints, schema.VoterEndpoint{Name: v.Listener, Host: v.Host, Port: v.Port})
		set[i].KRaftVersionFeature.MaxSupportedVersion = 1
	}
	d.add(&schema.KRaftVersion{KRaftVersion: 1})
	d.add(&schema.Voters{Voters: set})
}

// RemoveVoters takes nodes out of an image's voters, one at a time: Kafka refuses
// a larger step.
func (d *Draft) RemoveVoters(m *Image, nodes []int32) {
	set := slices.Clone(m.voters)
	for i, v := range slices.Backward(m.voters) {
		if slices.Contains(nodes, v.VoterID) {
			set = slices.Delete(set, i, i+1)
			d.add(&schema.Voters{Voters: set})
		}
	}
}
