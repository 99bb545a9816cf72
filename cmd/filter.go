package cmd

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

func keyHexFlag() cli.Flag {
	return valueFlag("key-hex", "only records whose key is these bytes, in `HEX`")
}

func grepHeadersFlag() cli.Flag {
	return switchFlag("grep-headers", "let --grep search the headers too")
}

func shardFlag() cli.Flag {
	return valueFlag("shard", "only the partitions of worker `I/N`, with I from 0")
}

// key reads --key or --key-hex; nil if neither is given.
func (f *flags) key() []byte {
	if f.oneOf("key", "key-hex"); f.IsSet("key") {
		return []byte(f.String("key"))
	} else if !f.IsSet("key-hex") {
		return nil
	}
	digits := strings.ToLower(strings.Join(strings.Fields(f.path("key-hex")), ""))
	key, err := hex.DecodeString(strings.NewReplacer("0x", "", `\x`, "", ":", "", "-", "").Replace(digits))
	if err != nil || len(key) == 0 {
		f.fail("--key-hex takes pairs of hex digits, such as 00ff2a")
	}
	return key
}

func (f *flags) grepHeaders() bool {
	if f.Bool("grep-headers") && !f.IsSet("grep") {
		f.fail("--grep-headers needs --grep")
	}
	return f.Bool("grep-headers")
}

// shard reads --shard; count is 0 if it is not given.
func (f *flags) shard() (index, count int) {
	if !f.IsSet("shard") {
		return 0, 0
	}
	i, n, _ := strings.Cut(strings.TrimSpace(f.String("shard")), "/")
	index, indexErr := strconv.Atoi(i)
	count, countErr := strconv.Atoi(n)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		f.fail("--shard: %q is not I/N with I from 0 to N-1, such as 0/4", f.String("shard"))
	}
	return index, count
}
