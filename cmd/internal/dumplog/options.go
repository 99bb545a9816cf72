package dumplog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"logtool/pkg/dump/kafkadump"
)

const classPrefix = "org.apache.kafka.tools.api."

var classes = map[string]kafkadump.Decoder{
	classPrefix + "StringDecoder":  kafkadump.String,
	classPrefix + "IntegerDecoder": kafkadump.Integer,
	classPrefix + "LongDecoder":    kafkadump.Long,
}

// topicDecoders is in order of precedence.
var topicDecoders = []struct {
	flag    string
	decoder kafkadump.Decoder
}{
	{"offsets-decoder", kafkadump.Offsets},
	{"transaction-log-decoder", kafkadump.Transactions},
	{"cluster-metadata-decoder", kafkadump.Metadata},
	{"remote-log-metadata-decoder", kafkadump.Remote},
	{"share-group-state-decoder", kafkadump.Share},
}

var errNeedsJVM = errors.New("loading a Java class needs a JVM")

// files splits the list as Java does, which drops empty names from its end.
func (g given) files() ([]string, error) {
	if !g.has("files") {
		return nil, errors.New("--files is required; see logtool kafka-dump-log --help")
	}
	list := g["files"][0]
	trimmed := strings.TrimRight(list, ",")
	if trimmed == "" && list != "" {
		return nil, nil
	}
	return strings.Split(trimmed, ","), nil
}

func (g given) options() (kafkadump.Options, error) {
	o := kafkadump.Options{
		DeepIteration:      g.has("deep-iteration"),
		PrintDataLog:       g.has("print-data-log") || g.has("key-decoder-class") || g.has("value-decoder-class"),
		SkipRecordMetadata: g.has("skip-record-metadata"),
		VerifyIndexOnly:    g.has("verify-index-only"),
		IndexSanityCheck:   g.has("index-sanity-check"),
	}
	var errBytes, errMessage, errKey, errValue error
	o.MaxBytes, errBytes = g.size("max-bytes")
	o.MaxMessageSize, errMessage = g.size("max-message-size")
	for _, t := range topicDecoders {
		if g.has(t.flag) {
			o.PrintDataLog, o.Value = true, t.decoder
			return o, cmp.Or(errBytes, errMessage)
		}
	}
	o.Key, errKey = g.class("key-decoder-class")
	o.Value, errValue = g.class("value-decoder-class")
	return o, cmp.Or(errBytes, errMessage, errKey, errValue)
}

func (g given) size(name string) (*int32, error) {
	if !g.has(name) {
		return nil, nil
	}
	n, err := strconv.ParseInt(g[name][0], 10, 32)
	if err != nil {
		return nil, fmt.Errorf("--%s takes a number of bytes up to %d, not %q", name, math.MaxInt32, g[name][0])
	}
	return new(int32(n)), nil
}

func (g given) class(name string) (kafkadump.Decoder, error) {
	if len(g[name]) == 0 {
		return kafkadump.String, nil
	}
	decoder, ok := classes[g[name][0]]
	if !ok {
		return 0, fmt.Errorf("--%s %s: %w; only StringDecoder, IntegerDecoder and LongDecoder of %s are built in "+
			"(logtool dump --json gives the bytes to a decoder of your own)", name, g[name][0], errNeedsJVM, strings.TrimSuffix(classPrefix, "."))
	}
	return decoder, nil
}
