package memfs

// SetFree sizes a device so that it has this many bytes free.
func (m *FS) SetFree(device string, free int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity[device] = m.used(device) + free
}

func (m *FS) free(device string) int64 {
	if capacity, limited := m.capacity[device]; limited {
		return capacity - m.used(device)
	}
	return 1 << 40
}

// used counts whole blocks, one for each directory, and a linked file once.
func (m *FS) used(device string) (total int64) {
	seen := map[int]bool{}
	m.walk(0, "", func(_ string, id int) {
		if n := m.inodes[id]; n.device == device && !seen[id] {
			seen[id] = true
			if total += roundUp(len(n.data)); n.attr.Mode.IsDir() {
				total += Block
			}
		}
	})
	return total
}

func roundUp(size int) int64 { return int64(size+Block-1) / Block * Block }
