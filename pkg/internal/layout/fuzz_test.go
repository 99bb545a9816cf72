package layout

import (
	"fmt"
	"strings"
	"testing"
)

// A file's or directory's name that parses is spelt again the same, and the strict
// reading of it agrees with a broker's.
func FuzzName(f *testing.F) {
	for _, seed := range []string{
		"00000000000000000042.log", "09223372036854775807.timeindex.deleted", "00000000000000000037-0000000001.checkpoint.part", "+7.index.swap",
		"00000000000000000000.log.cleaned", "orders-12", "a.b-0.0123456789abcdef0123456789abcdef-delete", "t-+1.x-future", "-1", "leader-epoch-checkpoint",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		offset, suffix, strict := Parse(name)
		if strict && Name(offset, suffix) != name || IsKRaftSnapshot(name) && (!strict || KindOf(name) != BatchFile) {
			t.Fatalf("it parses as %d and %q", offset, suffix)
		}
		loose, parses := LooseOffset(name)
		if strict && suffix[0] == '.' && (!parses || loose != offset) {
			t.Fatalf("it is offset %d, and to a broker %d", offset, loose)
		}
		for _, metadataLog := range []bool{false, true} {
			if verdict := Judge(name, metadataLog); strings.HasSuffix(name, Log) && ((verdict == Acceptable) != (strict && suffix == Log) || (verdict == Unparsable) == parses) {
				t.Fatalf("a log of that name has the verdict %d", verdict)
			}
		}
		id, kind, ok := parseDirectory(name)
		if !ok {
			return
		}
		again, sameKind, _ := parseDirectory(fmt.Sprintf("%s-%d", id.Topic, id.Number))
		if id.Number < 0 || !strings.HasPrefix(name, id.Topic+"-") || !strings.HasSuffix(name, string(kind)) || again != id || sameKind != "" {
			t.Fatalf("it is %+v of kind %q, which comes back as %+v", id, kind, again)
		}
	})
}
