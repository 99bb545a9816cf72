package checkpoint

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Meta is a log directory's meta.properties. What it lacks is "".
type Meta struct {
	// Version is "1" if KRaft formatted the directory, and "0" if a ZooKeeper
	// broker did, even one that has migrated since.
	Version                        string
	ClusterID, NodeID, DirectoryID string
}

// Node is the node's id, or −1.
func (m Meta) Node() int32 {
	id, err := strconv.ParseInt(m.NodeID, 10, 32)
	if err != nil {
		return -1
	}
	return int32(id)
}

const idLength = 22

var (
	property = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[ \t\f]*([\w.]+)[ \t\f]*[=: \t\f][ \t\f]*([^\r\n]*)`)
	})
	nodeKeys = map[string]string{"0": "broker.id", "1": "node.id"}
)

// ParseMeta reads meta.properties. After an error it still gives the lines that are whole.
func ParseMeta(data []byte) (m Meta, fault error) {
	values, unended := map[string]string{}, ""
	for line := range strings.Lines(string(data)) {
		if match := property().FindStringSubmatch(line); match != nil {
			if values[match[1]] = strings.ReplaceAll(match[2], `\`, ""); !strings.HasSuffix(line, "\n") {
				unended = match[1]
			}
		}
	}
	take := func(key string, sound func(string) bool) string {
		value, found := values[key]
		if found && !sound(value) {
			value, fault = "", cmp.Or(fault, fmt.Errorf("its %s, %.30q, is cut or malformed", key, value))
		}
		return value
	}
	m.ClusterID = take("cluster.id", func(id string) bool {
		return id != "" && !strings.Contains(id, "\x00") && (unended != "cluster.id" || len(id) >= idLength)
	})
	m.DirectoryID = take("directory.id", func(id string) bool { return CheckTopicID(id) == nil && !ReservedDirectory(id) })
	stated := take("version", func(version string) bool { return nodeKeys[version] != "" })
	m.Version = stated
	for _, version := range []string{"0", "1"} {
		if key := nodeKeys[version]; values[key] != "" && m.NodeID == "" && cmp.Or(stated, version) == version {
			m.Version, m.NodeID = version, take(key, func(id string) bool { return Meta{NodeID: id}.Node() >= 0 })
		}
	}
	switch {
	case len(data) == 0:
		fault = errors.New("it is empty")
	case len(values) == 0:
		fault = fmt.Errorf("it holds %.12q, and no property", data)
	case m.NodeID == "":
		fault = cmp.Or(fault, errors.New("it has no "+nodeKeys[cmp.Or(m.Version, "1")]))
	case m.Version == "1" && stated == "":
		fault = cmp.Or(fault, errors.New("it has no version"))
	case m.Version == "1" && m.ClusterID == "":
		fault = cmp.Or(fault, errors.New("it has no cluster.id"))
	}
	if m.NodeID != "" {
		m.NodeID = strconv.Itoa(int(m.Node()))
	}
	if unended == nodeKeys[m.Version] && (fault != nil || stated == "") { // the number may have lost digits
		m.NodeID, fault = "", cmp.Or(fault, errors.New("it is cut"))
	}
	return m, fault
}

// FormatMeta gives the lines that a broker writes.
func FormatMeta(m Meta) []byte {
	data := fmt.Appendf(nil, "cluster.id=%s\n", m.ClusterID)
	if m.DirectoryID != "" {
		data = fmt.Appendf(data, "directory.id=%s\n", m.DirectoryID)
	}
	return fmt.Appendf(data, "%s=%s\nversion=%s\n", nodeKeys[m.Version], m.NodeID, m.Version)
}

// CheckClusterID checks an id that is to be written. To Kafka it is any text.
func CheckClusterID(id string) error {
	if strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }) {
		return fmt.Errorf("%.40q is not a cluster id", id)
	}
	return nil
}

// ReservedDirectory reports whether an id names no directory: Kafka keeps the
// first hundred for such states as unassigned and lost.
func ReservedDirectory(id string) bool {
	raw, _ := base64.RawURLEncoding.DecodeString(id)
	return len(raw) != 16 || [15]byte(raw) == [15]byte{} && raw[15] < 100
}
