package memfs

import (
	"bytes"
	"maps"
	"slices"
)

// PowerCut is the disk as a power cut would leave it: with all that was synced,
// and those parts of the rest for which keep says so. It is asked about each
// block, each file's length, each file's owner and mode, and each change of a
// directory entry. A rename is kept or lost whole.
func (m *FS) PowerCut(keep func() bool) *FS {
	c := m.Clone()
	for i := range c.inodes {
		n := &c.inodes[i]
		if n.attr != n.syncedAttr && !keep() {
			n.attr = n.syncedAttr
		}
		n.data = survivor(n.syncedData, n.data, keep)
		n.syncedData, n.syncedAttr = n.data, n.attr
	}
	// A change that is kept brings the earlier ones of the same name with it,
	// and the removal of a directory those inside it.
	needed, emptied := map[slot]bool{}, map[int]bool{}
	for i, ch := range slices.Backward(c.pending) {
		if ch.synced || needed[ch.add] || needed[ch.remove] || emptied[ch.remove.dir] || keep() {
			c.pending[i].synced, needed[ch.add], needed[ch.remove] = true, true, true
			delete(needed, slot{})
			if ch.add == (slot{}) {
				emptied[ch.inode] = true
			}
		}
	}
	for _, ch := range c.pending {
		if ch.synced {
			c.stable.apply(ch)
		}
	}
	c.names, c.pending = maps.Clone(c.stable), nil
	return c
}

// survivor mixes a file's synced and present bytes. A block that was never
// written reads as zeros.
func survivor(synced, now []byte, keep func() bool) []byte {
	if bytes.Equal(synced, now) {
		return now
	}
	size := len(synced)
	if size != len(now) && keep() {
		size = len(now)
	} else if len(now) > size+Block && keep() { // the length may have reached the disk on its way
		size = int(roundUp((size+len(now))/2)) - Block
		size = max(size, len(synced))
	}
	data := make([]byte, size)
	copy(data, synced)
	for at := 0; at < min(size, len(now)); at += Block {
		if fresh := now[at:min(at+Block, size, len(now))]; !bytes.HasPrefix(data[at:], fresh) && keep() {
			copy(data[at:], fresh)
		}
	}
	return data
}
