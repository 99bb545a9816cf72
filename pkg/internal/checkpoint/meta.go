package checkpoint

import "regexp"

// Meta is a log directory's meta.properties.
type Meta struct{ Version string }

var property = regexp.MustCompile(`(?m)^[ \t]*([\w.]+)[ \t]*[=: \t][ \t]*(\S*)`)

// ParseMeta reads meta.properties.
func ParseMeta(data []byte) (Meta, error) {
	values := map[string]string{}
	for _, match := range property.FindAllSubmatch(data, -1) {
		values[string(match[1])] = string(match[2])
	}
	return Meta{Version: values["version"]}, nil
}
