package journal

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"testing"

	"logtool/pkg/internal/layout"
)

// FuzzDecode reads any bytes as a journal and as a record, as they are and under
// a right checksum. What is accepted names no file outside its directory, and
// is stored again without change.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"command":"recover","steps":[{"name":"0.log","op":"cut","size":7,"sync":true},{"name":"0.index","op":"install","staged":"1"},` +
		`{"name":"log-start-offset-checkpoint","shared":true,"op":"line","line":{"Topic":"t","Number":0,"Offset":3}}],` +
		`"before":{"0.log":{"size":9,"crc":1}},"after":{"0.log":{"size":7,"crc":2}},"run":"undo-000001"}`))
	f.Add([]byte(`{"command":"trim","time":"2026-01-01T00:00:00Z","files":[{"name":"0.log","attr":{"mode":420,"uid":1,"gid":1},"kept":"1",` +
		`"digest":{"size":2,"crc":3},"pieces":[{"position":0,"length":7},{"kept":true,"position":0,"length":2}]}],"segments":{"0.log":{"size":7,"crc":2}}}`))
	f.Add([]byte(`{"steps":[{"name":"../x","op":"remove"}],"files":[{"name":"x","kept":"/y"}]}`))
	f.Add([]byte("logtool-undo 1 a3a6bf43\n{}"))
	f.Fuzz(func(t *testing.T, body []byte) {
		place := layout.Partition{Dir: filepath.Join("logs", "t-0"), LogDir: "logs"}
		inside := func(dir, path string) {
			if filepath.Dir(path) != dir {
				t.Fatalf("%q is accepted, and does not lie in %s", path, dir)
			}
		}
		named := func(n name) { inside(map[bool]string{false: place.Dir, true: place.LogDir}[n.Shared], n.path(place)) }
		for _, data := range [][]byte{body, append(fmt.Appendf(nil, "logtool-undo 1 %08x\n", crc32.ChecksumIEEE(body)), body...)} {
			if j := new(journal); decode(data, j) == nil {
				for _, s := range j.Steps {
					if named(s.name); s.Op == opInstall {
						inside(layout.PendingDir, filepath.Join(layout.PendingDir, s.Staged))
					}
				}
				storesAgain(t, j, new(journal))
			}
			if r := new(record); decode(data, r) == nil {
				for _, file := range r.Files {
					if named(file.name); file.Kept != "" {
						inside("run", filepath.Join("run", file.Kept))
					}
				}
				storesAgain(t, r, new(record))
			}
		}
	})
}

func storesAgain[D document](t *testing.T, doc, fresh D) {
	first, err := encode(doc)
	if err != nil {
		return // encoding/json reads some time zones that it does not write
	}
	if err := decode(first, fresh); err != nil {
		t.Fatalf("%s: %v", first, err)
	}
	if second, err := encode(fresh); err != nil || !bytes.Equal(first, second) {
		t.Fatalf("%s became %s, %v", first, second, err)
	}
}
