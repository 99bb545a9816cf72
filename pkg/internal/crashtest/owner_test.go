package crashtest

import (
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/vfs"
)

func TestUndoDirIsThePartitionOwners(t *testing.T) {
	roots := func(b builder) { fixture.Must(t, b.disk.SetAttr(abs("spare"), vfs.Attr{Mode: 0o711})) }
	for _, line := range []string{recoverOrders, "trim " + orders + " --before 200"} {
		c := newCommand(t, build(t, tear, notTiered, roots), line+elsewhere+"/deeper", "", true)
		for path, n := range c.done.Tree() {
			if strings.HasPrefix(path, "spare/") && (n.UID != dirAttr.UID || n.Mode.IsDir() && (n.GID != dirAttr.GID || n.Mode.Perm() != dirAttr.Mode)) {
				t.Errorf("%s: %s is %v %d:%d", line, path, n.Mode, n.UID, n.GID)
			}
		}
		if uid := c.done.Tree()["spare"].UID; uid != 0 {
			t.Errorf("%s: gave a directory that was there to user %d", line, uid)
		}
	}
}
