package check

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/segment/evidence"
)

// BadQuorumState is a quorum-state that a node would refuse.
type BadQuorumState struct{ fault error }

func (q BadQuorumState) words(*Diagnosis, *Finding) Words {
	return Words{Message: "unreadable: " + q.fault.Error()}
}

type noQuorumState struct{}

func (noQuorumState) words(*Diagnosis, *Finding) Words {
	return Words{Message: "it is missing, so the node has forgotten its last vote", Broker: "starts, and writes a new one"}
}

func (p *Diagnosis) checkQuorumState() error {
	if p.Topic != layout.MetadataTopic {
		return nil
	}
	file, err := evidence.Quorum(p.Source, p.Dir)
	if file.Fault != nil {
		p.add(QuorumStateWrong, Error, file.Path, BadQuorumState{file.Fault})
	} else if file.Absent && p.End() > 0 {
		p.add(QuorumStateWrong, Note, file.Path, noQuorumState{})
	}
	return err
}

// BadBootstrap is a bootstrap.checkpoint that a node would refuse.
type BadBootstrap struct {
	Spare bool // the metadata log beside it has the feature levels
	fault error
	env   *Env
}

func (b BadBootstrap) words(_ *Diagnosis, f *Finding) Words {
	w := Words{Message: "unreadable: " + b.fault.Error(), Fix: "copy it from another node of the cluster, or format a new node again"}
	if b.Spare {
		w.Fix = b.env.recoverNode()
	} else if f.Severity == Warning {
		w.Broker = willNotStart + " if this is its metadata log's directory"
	}
	return w
}

// checkBootstrap checks a file that a node reads only beside its metadata log.
func (e *Env) checkBootstrap(n node, d *disk) (*Finding, error) {
	if !d.hasLog && slices.ContainsFunc(n, func(o *disk) bool { return o.hasLog }) {
		return nil, nil
	}
	path := filepath.Join(d.Path, layout.Bootstrap)
	fault, err := kraft.CheckBootstrap(e.Ctx, d.Source, path)
	if fault == nil {
		return nil, err
	}
	image, _ := e.Metadata() // its partition reports a failure
	f := &Finding{Code: BootstrapWrong, Severity: Error, Path: path, Fact: BadBootstrap{d.hasLog && image.Bootstrapped(), fault, e}}
	if !d.hasLog && d.hasCheckpoints {
		f.Severity = Warning
	}
	return f, nil
}
