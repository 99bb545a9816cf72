package kraft

import "fmt"

// newestVersion is the metadata.version of Kafka 4.4.
const newestVersion = 33

// Known fails if the log may say something that this version does not understand.
func (m *Image) Known() error {
	if level := m.Features[MetadataVersion]; level > newestVersion {
		return fmt.Errorf("its %s is level %d, and this logtool knows up to %d; use a newer one", MetadataVersion, level, newestVersion)
	} else if m.Unread > 0 {
		return fmt.Errorf("this logtool cannot read %d of its records; use a newer one", m.Unread)
	}
	return nil
}
