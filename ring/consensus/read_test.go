package consensus

import "testing"

func TestWitnessConfirmsOnlyWhereItMakesAMajority(t *testing.T) {
	const leader, term = 1, 7
	three := roster{Voters: []replicaID{1, 2, 3}, Learners: []replicaID{4}}
	for name, c := range map[string]struct {
		group   roster
		witness *Witness
		want    bool
	}{
		"a voter of three":         {three, &Witness{Replica: 2, Term: term}, true},
		"one that is behind":       {three, &Witness{Replica: 3, Term: term - 1}, true},
		"one in a later term":      {three, &Witness{Replica: 2, Term: term + 1}, false},
		"none":                     {three, nil, false},
		"the leader itself":        {three, &Witness{Replica: leader, Term: term}, false},
		"a learner":                {three, &Witness{Replica: 4, Term: term}, false},
		"a voter of four":          {roster{Voters: []replicaID{1, 2, 3, 4}}, &Witness{Replica: 2, Term: term}, false},
		"during a joint change":    {roster{Voters: three.Voters, Outgoing: []replicaID{1, 4, 5}}, &Witness{Replica: 2, Term: term}, false},
		"of a leader with no seat": {roster{Voters: []replicaID{2, 3, 4}}, &Witness{Replica: 2, Term: term}, false},
	} {
		if got := c.witness.confirms(c.group, leader, term); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
