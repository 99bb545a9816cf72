package clustertest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/cmd"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

var (
	root, _ = filepath.Abs("/simulated/data")
	topicID = schema.UUID{1, 2, 3}
	orders  = checkpoint.Partition{Topic: "orders"}
)

const all = "n1 n2 n3"

// world is a mounted disk with the log directories n1, n2 and n3, which each hold orders-0.
type world struct {
	*testing.T
	disk *memfs.FS
}

// replica is what a node had when it stopped.
type replica struct {
	log        []batch.Batch
	perSegment int
	highWater  int64
	clean      bool
	elected    []checkpoint.Epoch // epochs in which it wrote nothing
}

func newWorld(t *testing.T, replicas ...replica) *world {
	w := &world{T: t}
	w.mount(memfs.New(filepath.Dir(root)))
	fixture.Must(t, w.disk.Mkdir(root))
	for i, r := range replicas {
		w.node(i+1, r)
	}
	return w
}

func (w *world) mount(disk *memfs.FS) {
	w.disk = disk
	w.Cleanup(disk.Mount())
}

func top(node int, name string) string { return filepath.Join(root, fmt.Sprint("n", node), name) }
func in(node int, name string) string  { return filepath.Join(top(node, "orders-0"), name) }

func end(log []batch.Batch) int64 {
	if len(log) == 0 {
		return 0
	}
	return log[len(log)-1].LastOffset + 1
}

// grown is a log with n more batches of ten records, which tell their epoch.
func grown(log []batch.Batch, epoch int32, n int) []batch.Batch {
	for log = slices.Clone(log); n > 0; n-- {
		records := fixture.Records(end(log), 10)
		records[0].Key = fmt.Append(nil, "epoch ", epoch)
		log = append(log, batch.New(end(log), batch.None, records...))
		log[len(log)-1].LeaderEpoch = epoch
	}
	return log
}

func epochsOf(log []batch.Batch) (epochs []checkpoint.Epoch) {
	for i, b := range log {
		if i == 0 || b.LeaderEpoch != log[i-1].LeaderEpoch {
			epochs = append(epochs, checkpoint.Epoch{Epoch: b.LeaderEpoch, StartOffset: b.BaseOffset})
		}
	}
	return epochs
}

func (w *world) node(node int, r replica) {
	fixture.Must(w, vfs.MkdirAll(in(node, "")))
	w.write(top(node, layout.MetaProperties), checkpoint.FormatMeta(checkpoint.Meta{Version: "0", ClusterID: "one", NodeID: fmt.Sprint(node), DirectoryID: schema.UUID{9, byte(node)}.String()}))
	w.write(in(node, checkpoint.TopicIDFile), checkpoint.FormatTopicID(topicID.String()))
	var flushed int64
	for chunk := range slices.Chunk(r.log, max(r.perSegment, 1)) {
		flushed = chunk[0].BaseOffset
		s, err := segment.Create(in(node, ""), flushed)
		fixture.Must(w, err)
		for _, b := range chunk {
			_, err := s.Append(b, 2048)
			fixture.Must(w, err)
		}
		fixture.Must(w, s.Close())
	}
	if r.clean {
		noProducers := make([]byte, 4)
		flushed = end(r.log)
		w.write(top(node, layout.Marker), nil)
		w.write(in(node, layout.Name(flushed, layout.Snapshot)), append(binary.BigEndian.AppendUint32([]byte{0, 1}, crc32.Checksum(noProducers, crc32.MakeTable(crc32.Castagnoli))), noProducers...))
	}
	w.write(in(node, checkpoint.EpochFile), checkpoint.FormatEpochs(append(epochsOf(r.log), r.elected...)))
	w.write(top(node, checkpoint.RecoveryPoint), checkpoint.FormatOffsets([]checkpoint.Offset{{Partition: orders, Offset: flushed}}))
	w.write(top(node, checkpoint.HighWaterMark), checkpoint.FormatOffsets([]checkpoint.Offset{{Partition: orders, Offset: r.highWater}}))
}

// metadata gives a node a metadata log, with a batch for each record.
func (w *world) metadata(node int, inSync []int32, more ...schema.Record) {
	var log []batch.Batch
	for i, r := range append([]schema.Record{
		&schema.TopicRecord{Name: "orders", TopicID: topicID}, &schema.PartitionRecord{TopicID: topicID, Replicas: []int32{1, 2, 3}, ISR: inSync},
		&schema.RegisterBrokerRecord{BrokerID: 1}, &schema.RegisterBrokerRecord{BrokerID: 2}, &schema.RegisterBrokerRecord{BrokerID: 3},
	}, more...) {
		_, value, err := schema.Encode(r)
		fixture.Must(w, err)
		log = append(log, batch.New(int64(i), batch.None, batch.Record{Offset: int64(i), Timestamp: fixture.Epoch, Value: value}))
		log[i].LeaderEpoch = 1
	}
	dir := top(node, layout.MetadataLog)
	fixture.Must(w, vfs.MkdirAll(dir))
	s, err := segment.Create(dir, 0)
	fixture.Must(w, err)
	for _, b := range log {
		_, err := s.Append(b, 2048)
		fixture.Must(w, err)
	}
	fixture.Must(w, s.Close())
	w.write(filepath.Join(dir, checkpoint.EpochFile), checkpoint.FormatEpochs(epochsOf(log)))
	w.write(filepath.Join(dir, checkpoint.TopicIDFile), checkpoint.FormatTopicID("AAAAAAAAAAAAAAAAAAAAAQ"))
}

func (w *world) read(path string) []byte {
	data, err := source.ReadFile(vfs.Host, path)
	fixture.Must(w, err)
	return slices.Clone(data)
}

func (w *world) write(path string, data []byte) {
	info, err := vfs.Host.Stat(filepath.Dir(path))
	fixture.Must(w, err)
	info.Mode = 0o644
	fixture.Must(w, vfs.Replace(path, path+".new", bytes.NewReader(data), info.Attr))
}

func (w *world) logs(node int) (paths []string) {
	entries, _ := vfs.Host.ReadDir(in(node, "")) // it may be gone
	for _, e := range entries {
		if strings.HasSuffix(e.Name, layout.Log) {
			paths = append(paths, in(node, e.Name))
		}
	}
	return paths
}

// stored is a node's logs, one after another.
func (w *world) stored(node int) (data []byte) {
	for _, path := range w.logs(node) {
		data = append(data, w.read(path)...)
	}
	return data
}

// harm changes the bytes of a batch, where the node still has it.
func (w *world) harm(node int, b batch.Batch, change func(file []byte, at, size int) []byte) {
	encoded := fixture.Encode(w, b)
	for _, path := range w.logs(node) {
		if data := w.read(path); bytes.Contains(data, encoded) {
			w.write(path, change(data, bytes.Index(data, encoded), len(encoded)))
		}
	}
}

func flipped(file []byte, at, size int) []byte {
	file[at+size-3] ^= 4
	return file
}

// files is all that Kafka reads, but for the markers, which undo does not put back.
func (w *world) files() map[string]string {
	files := map[string]string{}
	for path, node := range w.disk.Tree() {
		if !strings.Contains(path, layout.StateDir) && !strings.HasSuffix(path, layout.Marker) && !strings.HasSuffix(path, layout.LockFile) {
			files[path] = string(node.Data)
		}
	}
	return files
}

// try runs a command line, in which the words that start with n1, n2 or n3 are paths.
func try(line string) (code int, output string) {
	args := strings.Fields(line)
	for i, arg := range args {
		if len(arg) > 1 && arg[0] == 'n' && arg[1] <= '9' {
			args[i] = filepath.Join(root, arg)
		}
	}
	var out strings.Builder
	code = cmd.Run(args, strings.NewReader(""), &out, &out)
	return code, filepath.ToSlash(strings.ReplaceAll(out.String(), root+string(filepath.Separator), ""))
}

// run requires an exit code, and each of some texts in the output.
func (w *world) run(want int, line string, texts ...string) string {
	w.Helper()
	code, output := try(line)
	if code != want || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		w.Fatalf("logtool %s: exit %d, want %d and %q:\n%s", line, code, want, texts, output)
	}
	return output
}

// finds requires just these errors and warnings, as "CODE NODE" with "?" for a warning.
func (w *world) finds(want string) (report recover.Report) {
	w.Helper()
	_, output := try("verify --json " + all)
	fixture.Must(w, json.Unmarshal([]byte(output), &report))
	got := map[string]bool{}
	for _, f := range report.Findings {
		if f.Severity != recover.Note {
			got[f.Code+map[recover.Severity]string{recover.Warning: "?"}[f.Severity]+" "+f.Path[:2]] = true
		}
	}
	if list := strings.Join(slices.Sorted(maps.Keys(got)), ", "); list != want {
		_, output = try("verify --all " + all)
		w.Fatalf("got %q, want %q:\n%s", list, want, output)
	}
	return report
}

// hold requires that nodes have exactly a log's batches, and its epochs.
func (w *world) hold(log []batch.Batch, nodes ...int) {
	w.Helper()
	for _, node := range nodes {
		if got, want := w.stored(node), fixture.Encode(w, log...); !bytes.Equal(got, want) {
			_, output := try("verify --all " + all)
			w.Fatalf("node %d has %d bytes that are not the %d written:\n%s", node, len(got), len(want), output)
		}
		got, err := checkpoint.ParseEpochs(w.read(in(node, checkpoint.EpochFile)))
		if got = slices.DeleteFunc(got, func(e checkpoint.Epoch) bool { return e.StartOffset == end(log) }); err != nil || !slices.Equal(got, epochsOf(log)) {
			w.Fatalf("node %d has epochs %v, %v; want %v", node, got, err, epochsOf(log))
		}
	}
}
