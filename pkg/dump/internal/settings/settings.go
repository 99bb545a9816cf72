// Package settings reads the client.properties that Kafka's own tools take.
//
// A stray backslash can move a password into any key or value, so its errors
// quote no text of the file, but for the path of a store.
package settings

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/magiconair/properties"
	"github.com/twmb/franz-go/pkg/sasl"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"logtool/pkg/segment/batch"
)

const maxFileBytes = 4 << 20

// Client is how to reach a cluster and produce to it.
type Client struct {
	ID       string
	Protocol string
	TLS      *tls.Config    // nil for none
	Login    sasl.Mechanism // nil for none
	Codec    *batch.Codec   // nil for the source's
	Patience time.Duration  // with a batch that is not acknowledged
}

// values are a file's settings, trimmed as Kafka trims them.
type values map[string]string

// Load reads a file. With no path it gives the defaults.
func Load(path string) (*Client, error) {
	if path == "" {
		return values{}.client()
	}
	data, err := readSmall(path)
	if err != nil {
		return nil, err
	}
	v, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c, err := v.client()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// readSmall takes a pipe too, by which secrets are kept off the disk.
func readSmall(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: is past the limit of %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

func parse(data []byte) (values, error) {
	text, _, err := transform.String(unicode.BOMOverride(charmap.ISO8859_1.NewDecoder()), string(data))
	if err != nil {
		return nil, err
	}
	// The parser continues a line only over a bare newline.
	text = strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		line := cmp.Or(regexp.MustCompile(`Line \d+`).FindString(err.Error()), "a line")
		return nil, fmt.Errorf(`%s is not KEY=VALUE, or has a \u without four hex digits; write a backslash as \\`, strings.ToLower(line))
	}
	v := values(parsed.Map())
	for key, value := range v {
		v[key] = strings.TrimSpace(value)
	}
	return v, nil
}

func (v values) client() (c *Client, err error) {
	c = &Client{ID: cmp.Or(v["client.id"], "logtool"), Protocol: strings.ToUpper(cmp.Or(v["security.protocol"], "PLAINTEXT"))}
	if v["config.providers"] != "" {
		return nil, errors.New("config.providers is not supported; put the values themselves in the file")
	}
	switch c.Protocol {
	case "PLAINTEXT", "SSL":
	case "SASL_PLAINTEXT", "SASL_SSL":
		if c.Login, err = v.login(); err != nil {
			return nil, err
		}
	default:
		return nil, errors.New("security.protocol is not PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	if strings.HasSuffix(c.Protocol, "SSL") {
		if c.TLS, err = v.tls(); err != nil {
			return nil, err
		}
	}
	if name := v["compression.type"]; name != "" {
		codec, err := batch.ParseCodec(name)
		if c.Codec = &codec; err != nil {
			return nil, errors.New("compression.type is not none, gzip, snappy, lz4 or zstd")
		}
	}
	millis, err := strconv.ParseInt(cmp.Or(v["delivery.timeout.ms"], "120000"), 10, 32)
	if err != nil || millis <= 0 {
		return nil, errors.New("delivery.timeout.ms is not a number from 1 to 2147483647")
	}
	c.Patience = time.Duration(millis) * time.Millisecond
	return c, nil
}
