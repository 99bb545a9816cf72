package checkpoint

import (
	"cmp"
	"testing"
)

const soundMeta = "#\n#Fri Dec 25 15:00:09 UTC 2026\nnode.id=12\ndirectory.id=xe4OruMuQkG1NWEQF7ZOLg\nversion=1\ncluster.id=bG9ndG9vbC1maXh0dXJlcw\n"

func TestACutMetaGivesNoWrongID(t *testing.T) {
	want := Meta{"1", "bG9ndG9vbC1maXh0dXJlcw", "12", "xe4OruMuQkG1NWEQF7ZOLg"}
	for _, text := range []string{soundMeta, string(FormatMeta(want))} {
		for n := range len(text) + 1 {
			m, err := ParseMeta([]byte(text[:n]))
			filled := Meta{cmp.Or(m.Version, want.Version), cmp.Or(m.ClusterID, want.ClusterID), cmp.Or(m.NodeID, want.NodeID), cmp.Or(m.DirectoryID, want.DirectoryID)}
			if whole := n >= len(text)-1; filled != want || whole != (err == nil) || whole && m != want {
				t.Errorf("%q: %+v, %v", text[:n], m, err)
			}
		}
	}
}

// What parses, with an id that may be written, is written back to mean the same.
func FuzzMeta(f *testing.F) {
	f.Add([]byte(soundMeta))
	f.Add([]byte("version=0\r\nbroker.id : 3\r\ncluster.id=c\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ParseMeta(data)
		if err != nil || m.ClusterID == "" || CheckClusterID(m.ClusterID) != nil {
			return
		}
		if again, err := ParseMeta(FormatMeta(m)); again != m || err != nil {
			t.Fatalf("%+v is read back as %+v, %v", m, again, err)
		}
	})
}
