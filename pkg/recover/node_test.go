package recover_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
)

// Plain recover mends these, and changes no other file.
func TestNodeFilesThatHaveOneAnswer(t *testing.T) {
	const migrated = `printf 'cluster.id=` + ourCluster + `\nbroker.id=1\nversion=0\n' >meta.properties; grep directory.id ../meta >>meta.properties; `
	for name, c := range map[string]struct{ harm, code, path string }{
		"quorum-state-empty":  {": >" + quorumFile, "quorum-state-wrong", quorumFile},
		"quorum-state-cut":    {"head -c 40 ../quorum >" + quorumFile, "quorum-state-wrong", quorumFile},
		"quorum-state-zeros":  {"head -c 104 /dev/zero >" + quorumFile, "quorum-state-wrong", quorumFile},
		"bootstrap-zeros":     {"head -c 249 /dev/zero >bootstrap.checkpoint", "bootstrap-wrong", "bootstrap.checkpoint"},
		"bootstrap-empty":     {": >bootstrap.checkpoint", "bootstrap-wrong", "bootstrap.checkpoint"},
		"bootstrap-cut":       {"head -c 100 __cluster_metadata-0/*-0000000000.checkpoint >bootstrap.checkpoint", "bootstrap-wrong", "bootstrap.checkpoint"},
		"only the cluster id": {"grep cluster.id ../meta >meta.properties", "meta-properties-wrong", metaFile},
		"no version":          {"grep -v version ../meta >meta.properties", "meta-properties-wrong", metaFile},
		"another node id":     {"sed s/node.id=1/node.id=2/ ../meta >meta.properties", "identity-wrong", metaFile},
		"no directory id":     {"grep -v directory.id ../meta >meta.properties", "identity-wrong", metaFile},
		"another directory":   {"sed 's/directory.id=.*/directory.id=" + otherID + "/' ../meta >meta.properties", "identity-wrong", metaFile},
		"migrated-broker":     {migrated + "rm orders-0/partition.metadata", "topic-id-wrong!", "orders-0/partition.metadata"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			sound, meta := w.tree(), w.meta()
			w.sh("cp meta.properties ../meta; cp " + quorumFile + " ../quorum; " + c.harm)
			before := w.tree()
			if fix := w.finds(c.code + " " + c.path)[0].Fix; !strings.HasPrefix(fix, "logtool recover "+w.logDir) {
				t.Errorf("the advice is %q", fix)
			}
			if o := w.recover(recover.Repair{}); !o.OK || len(o.Actions) != 1 {
				t.Errorf("%+v", o)
			}
			w.finds("")
			want := w.tree()
			switch delete(want, c.path); c.path {
			case metaFile:
				want[metaFile] = string(checkpoint.FormatMeta(meta))
			case "orders-0/partition.metadata":
				want[c.path] = sound[c.path]
			}
			fixture.SameTree(t, w.tree(), want)
			w.undoes(before)
		})
	}
}

func TestALostClusterIDNeedsAWitness(t *testing.T) {
	for name, harm := range map[string]string{
		"meta-empty": ": >meta.properties", "meta-zeros": "head -c 120 /dev/zero >meta.properties", "meta-missing": "rm meta.properties",
		"meta-cut": "printf 'node.id=1\\nversion=1\\ncluster.id=bG9nd' >meta.properties",
	} {
		for _, witness := range []string{"flag", "disk", "replica"} {
			t.Run(name+"/"+witness, func(t *testing.T) {
				w := newNode(t, "clean")
				meta := w.meta()
				w.sh(harm)
				if fix := w.finds("meta-properties-wrong " + metaFile)[0].Fix; !strings.Contains(fix, "--cluster-id") || strings.Contains(fix, "--node-id") {
					t.Errorf("the advice is %q", fix)
				}
				if o := w.recover(recover.Repair{}); o.OK || o.Changed {
					t.Errorf("without a witness: %+v", o)
				}
				paths, repair := []string{w.logDir}, recover.Repair{}
				switch witness {
				case "flag":
					repair.ClusterID = ourCluster
				case "disk":
					paths = append(paths, w.secondDisk(checkpoint.Meta{Version: "1", ClusterID: ourCluster, NodeID: "1", DirectoryID: otherID}))
				case "replica":
					repair.Replica = filepath.Join(fixture.Root(), "killed")
				}
				if o, err := recover.Recover(t.Context(), paths, repair); err != nil || !o.OK || w.meta() != meta {
					t.Errorf("%+v, %v: wrote %+v", o, err, w.meta())
				}
			})
		}
	}
}

func TestANodeIDThatTheMetadataCannotTell(t *testing.T) {
	w := newNode(t, "workloads/stopped.1") // nodes 1 and 2 hold the same partitions
	meta := w.meta()
	w.sh("grep cluster.id meta.properties >../meta; mv ../meta meta.properties")
	if fix := w.finds("meta-properties-wrong " + metaFile)[0].Fix; !strings.Contains(fix, "--node-id") {
		t.Errorf("the advice is %q", fix)
	}
	if w.recover(recover.Repair{}).Changed {
		t.Error("it guessed")
	}
	if o := w.recover(recover.Repair{NodeID: new(int32(1))}); !o.OK || w.meta() != meta {
		t.Errorf("%+v: wrote %+v, want %+v", o, w.meta(), meta)
	}
	if o := w.recover(recover.Repair{NodeID: new(int32(2))}); o.OK || o.Changed {
		t.Errorf("against the metadata log: %+v", o)
	}
}

func TestBadIDsAreRefused(t *testing.T) {
	w := newNode(t, "clean")
	for want, c := range map[string]struct {
		path   string
		repair recover.Repair
	}{
		"not a cluster id": {w.logDir, recover.Repair{ClusterID: "a\nb"}},
		"negative":         {w.logDir, recover.Repair{NodeID: new(int32(-1))}},
		"log directories":  {w.dir, recover.Repair{ClusterID: otherID}},
	} {
		if _, err := recover.Recover(t.Context(), []string{c.path}, c.repair); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDisksOfOneNodeAgree(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*checkpoint.Meta)
		repair recover.Repair
		advice string
	}{
		"two-cluster-ids": {func(m *checkpoint.Meta) { m.ClusterID, m.DirectoryID = otherID, otherID }, recover.Repair{ClusterID: ourCluster}, "--cluster-id=" + ourCluster},
		"two node ids":    {func(m *checkpoint.Meta) { m.NodeID, m.DirectoryID = "2", otherID }, recover.Repair{NodeID: new(int32(1))}, "--node-id=1"},
		"a copied file":   {func(*checkpoint.Meta) {}, recover.Repair{}, "second"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			meta, before := w.meta(), w.tree()
			c.change(&meta)
			second := w.secondDisk(meta)
			if fix := w.finds("identity-wrong ../second/"+metaFile, second)[0].Fix; !strings.HasSuffix(fix, c.advice) {
				t.Errorf("the advice is %q", fix)
			}
			if o, err := recover.Recover(t.Context(), []string{second, w.logDir}, c.repair); err != nil || !o.OK {
				t.Errorf("%+v, %v", o, err)
			}
			w.finds("", second)
			fixture.SameTree(t, w.tree(), before)
		})
	}
}

// recover leaves these alone, and the advice ends in a command that clears them.
func TestNamesThatStopAStart(t *testing.T) {
	const future = "cp -R orders-0 " + futureOrders + "; "
	for name, c := range map[string]struct{ harm, want string }{
		"name-only-looks-deleted":   {"mkdir orders-0-delete old-stray", "foreign-directory old-stray, foreign-directory orders-0-delete"},
		"no number":                 {"mkdir to-delete orders-x orders-2147483648", "foreign-directory orders-2147483648, foreign-directory orders-x, foreign-directory to-delete"},
		"a mount point":             {"mkdir lost+found", "foreign-directory lost+found"},
		"swap-with-no-offset":       {": >orders-0/notes.swap", "foreign-file orders-0/notes.swap"},
		"cleaned with no offset":    {": >orders-0/x.cleaned; : >orders-0/x.cleaned.bak", "foreign-file orders-0/x.cleaned"},
		"a snapshot with no offset": {": >__cluster_metadata-0/old.checkpoint", "foreign-file __cluster_metadata-0/old.checkpoint"},
		"a short offset":            {": >orders-0/5.log", "foreign-file orders-0/5.log"},
		"future-id-zeros":           {future + "head -c 43 /dev/zero >" + futureOrders + "/partition.metadata", "topic-id-wrong " + futureOrders + "/partition.metadata"},
		"a future beside its log":   {future, "duplicate-partition " + futureOrders},
		"a zero tail in a stray":    {"cp -R orders-0 " + asideOrders + "-stray; head -c 99 /dev/zero >>" + asideOrders + "-stray/00000000000000000775.log", "torn-tail " + asideOrders + "-stray/00000000000000000775.log"},
		"a bad name in a stray":     {"mkdir " + asideOrders + "-stray; : >" + asideOrders + "-stray/x.log", "foreign-file " + asideOrders + "-stray/x.log"},
		"partition-not-in-metadata": {"cp -R orders-1 orders-7", "unassigned-partition! orders-7"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			w.sh(c.harm)
			found := w.finds(c.want)
			if o := w.recover(recover.Repair{}); o.OK || o.Changed {
				t.Errorf("%+v", o)
			}
			for _, f := range found {
				w.sh(f.Fix[strings.LastIndex(f.Fix, ": ")+2:])
			}
			w.finds("")
		})
	}
}

func TestNodesThatAreSound(t *testing.T) {
	for name, script := range map[string]string{
		"no quorum-state":    "rm " + quorumFile,
		"a bootstrap":        "cp __cluster_metadata-0/*-0000000000.checkpoint bootstrap.checkpoint",
		"migrated":           "sed 's/^version=1/version=0/; s/^node.id/broker.id/' meta.properties >../meta; mv ../meta meta.properties",
		"ignored names":      "mkdir orders-0/x.log remote-log-index-cache; : >orders-0/notes.txt; : >notes.log",
		"new, static voters": "mv meta.properties __cluster_metadata-0/*-0000000000.checkpoint ..; rm -r ./* .kafka*; mkdir __cluster_metadata-0; mv ../meta.properties .; mv ../*.checkpoint __cluster_metadata-0",
	} {
		t.Run(name, func(t *testing.T) {
			w := newNode(t, "clean")
			w.sh(script)
			if w.finds(""); w.recover(recover.Repair{}).Changed {
				t.Error("recover changed it")
			}
		})
	}
}

func TestSetAsideDirectoriesAreListedWithTheirSize(t *testing.T) {
	w := newNode(t, "clean")
	var want []int64
	for _, kind := range []string{"-stray", "-delete"} {
		var logs [][]byte
		for _, path := range fixture.Glob(t, w.dir, "*.log") {
			logs = append(logs, fixture.Read(t, path))
		}
		want = append(want, int64(len(bytes.Join(logs, nil))))
		w.sh("cp -R " + filepath.Base(w.dir) + " " + filepath.Base(w.dir) + filepath.Ext(asideOrders) + kind)
		w.dir = w.top("txn-0")
	}
	report := w.verify(recover.Quick)
	var got []int64
	for _, f := range report.Findings {
		if f.Code == recover.CodeSetAside {
			got = append(got, *f.Bytes)
		}
	}
	if !report.OK || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v in %+v", got, want, report)
	}
}
