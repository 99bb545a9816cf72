//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

const payloadFiles = "testdata/payloads"

// outsideProgram runs a program that must succeed, and returns its output.
func outsideProgram(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(bounded(t), name, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.500s\n%.4000s", name, err, output, &stderr)
	}
	return output
}

// storeSchemas writes the partition in which a registry would keep the shop's schemas.
func storeSchemas(t *testing.T, dir string) {
	var lines bytes.Buffer
	for i, s := range []struct{ file, kind, references string }{
		{"Address.avsc", "AVRO", ""},
		{"Order.avsc", "AVRO", `{"name":"geo.Address","subject":"Address.avsc","version":1}`},
		{"common.proto", "PROTOBUF", ""},
		{"order.proto", "PROTOBUF", `{"name":"shop/common.proto","subject":"common.proto","version":1}`},
	} {
		text, err := os.ReadFile(filepath.Join(payloadFiles, "shop", s.file))
		check(t, err)
		quoted, err := json.Marshal(string(text))
		check(t, err)
		fmt.Fprintf(&lines, `{"keytype":"SCHEMA","subject":%q,"version":1,"magic":1}|{"subject":%[1]q,"version":1,"id":%d,"schemaType":%q,"references":[%s],"schema":%s,"deleted":false}`+"\n",
			s.file, i+1, s.kind, s.references, quoted)
	}
	run(t, &lines, "append", dir, "--key-separator", "|").exits(t, 0)
}

// meaning is JSON with its numbers in one spelling: integers exactly, and others as the
// nearest float, of 32 bits if they have no more digits than one needs.
func meaning(t *testing.T, text []byte) (tokens []json.Token) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	var tree any
	check(t, d.Decode(&tree))
	sorted, err := json.Marshal(tree)
	check(t, err)
	d = json.NewDecoder(bytes.NewReader(sorted))
	d.UseNumber()
	for token, err := d.Token(); err == nil; token, err = d.Token() {
		if n, is := token.(json.Number); is {
			exact, _ := new(big.Rat).SetString(n.String())
			f, _ := exact.Float64()
			if digits, _, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e"); exact.IsInt() && exact.Num().IsInt64() {
				token = exact.Num().Int64()
			} else if token = f; len(digits) <= len("-1.23456789") {
				token = float32(f)
			}
		}
		tokens = append(tokens, token)
	}
	return tokens
}

func TestPayloadsOfTheMakersEncoders(t *testing.T) {
	const each = 400
	work := t.TempDir()
	jars, descriptors := filepath.Join(work, "jars"), filepath.Join(work, "descriptors")
	outsideProgram(t, "mvn", "--batch-mode", "--quiet", "-f", filepath.Join(payloadFiles, "pom.xml"), "dependency:copy-dependencies",
		"-DoutputDirectory="+jars, "-DmarkersDirectory="+work)
	outsideProgram(t, "protoc", "-I", payloadFiles, "--include_imports", "-o", descriptors, "shop/order.proto")
	lines := outsideProgram(t, "java", "-cp", filepath.Join(jars, "*"), filepath.Join(payloadFiles, "Encode.java"), filepath.Join(payloadFiles, "shop"), descriptors, fmt.Sprint(each))
	orders, schemas := filepath.Join(work, "orders-0"), filepath.Join(work, "_schemas-0")
	run(t, bytes.NewReader(lines), "append", orders, "--json").exits(t, 0)
	storeSchemas(t, schemas)

	for key, file := range map[string]string{"avro": "Order.avsc", "protobuf": "order.proto"} {
		for _, source := range []string{schemas, filepath.Join(payloadFiles, "shop", file)} {
			n := 0
			for line := range bytes.Lines(logtool(t, "dump", orders, "--json", "--key", key, "--schemas", source)) {
				r := parse[struct {
					Headers []struct{ Value string }
					Decoded struct{ Value json.RawMessage }
				}](t, line)
				if n++; !reflect.DeepEqual(meaning(t, r.Decoded.Value), meaning(t, []byte(r.Headers[0].Value))) {
					t.Fatalf("%s, record %d:\n got %s\nwant %s", source, n, r.Decoded.Value, strings.Join(strings.Fields(r.Headers[0].Value), ""))
				}
			}
			if n != each {
				t.Errorf("%s: %d of %d records", source, n, each)
			}
		}
	}
}
