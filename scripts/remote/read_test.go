//go:build interop && linux

package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/recover"
)

const bigBytes = bigSegments * bigBatches * batchBytes

func TestAnswersAreTheLocalOnes(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		for _, args := range [][]string{
			{"verify", "@/clean", "--deep"}, {"verify", "@/many/many-0"}, {"verify", "@/" + torn},
			{"verify", "@/clean.tar.gz"}, {"verify", "@/clean/orders-0", "--metadata", "@/clean.tar"},
			{"dump", "@/clean/txn-0", "--read-committed"}, {"dump", "@/many/many-0", "--tail", "2"}, {"dump", "@/clean.tar/clean/zstd-0"},
			{"stat", "@/clean"}, {"lookup-ts", "@/clean", "max"}, {"diff", "@/clean/orders-0", data + "/" + torn},
		} {
			args = append(args, "--json")
			want, got := (&place{root: data}).run(t, args...), p.run(t, args...)
			got.stdout = strings.NewReplacer(p.root, data, strings.Replace(p.root, "://", ":/", 1), data).Replace(got.stdout)
			const output = " --output mended-orders-0" // a source is not mended in place
			if strings.Count(got.stdout, output) != strings.Count(want.stdout, "logtool recover ") {
				t.Errorf("%v: its advice lacks%s: %.3000s", args, output, got.stdout)
			}
			if got.stdout = strings.ReplaceAll(got.stdout, output, ""); got != want || want.code == 2 {
				t.Errorf("%v: got\n%.3000v\nwant\n%.3000v", args, got, want)
			}
		}
	})
}

func TestLookupsFetchUnderOnePercent(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		middle := bigSegments*bigBatches/2 + 1234
		for text, args := range map[string][]string{
			fmt.Sprintf(`"offset":%d,`, middle):                     {"lookup-ts", "@/big/big-0", fmt.Sprint(firstTime + middle)},
			fmt.Sprintf(`"end_offset":%d,`, bigSegments*bigBatches): {"stat", "@/big/big-0"},
			`"ok":true`: {"verify", "--quick", "@/big/big-0"},
		} {
			p.sent.Store(0)
			p.run(t, append(args, "--json")...).want(t, 0, text)
			if t.Logf("%s: %d bytes of %d", args[0], p.sent.Load(), bigBytes); p.sent.Load() > bigBytes/100 {
				t.Error("that is over 1%")
			}
		}
	})
}

func TestAFullReadFetchesEachByteOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		for code, args := range [][]string{{"verify"}, {"dump", "--grep", "absent"}} {
			p.sent.Store(0)
			p.run(t, append(args, "@/big/big-0")...).want(t, code)
			if sent := p.sent.Load(); sent < bigBytes || sent > bigBytes*11/10 {
				t.Errorf("%s fetched %d bytes of %d", args[0], sent, bigBytes)
			}
		}
	})
}

func TestAReplicaFillsAHole(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		const log = "00000000000000000000.log"
		mine := filepath.Join(t.TempDir(), "orders-0")
		check(t, os.CopyFS(mine, os.DirFS(filepath.Join(data, torn))))
		p.run(t, "recover", mine, "--from-replica", "@/clean/orders-0").want(t, 0)
		got, _ := os.ReadFile(filepath.Join(mine, log))
		if want, err := os.ReadFile(filepath.Join(data, "clean/orders-0", log)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the log has %d bytes, and the replica's %d: %v", len(got), len(want), err)
		}
	})
}

func TestPrintedPathsCanBePasted(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		var report recover.Report
		check(t, json.Unmarshal([]byte(p.run(t, "verify", "--json", "@/"+torn).want(t, 1).stdout), &report))
		found := report.Findings[0]
		if !strings.HasPrefix(found.Path, p.root) {
			t.Errorf("the finding is in %s", found.Path)
		}
		p.run(t, "verify", found.Path).want(t, 1, found.Code)
		p.run(t, "verify", filepath.Clean(found.Path)).want(t, 1, found.Code)
		command := strings.Replace(found.Choices[len(found.Choices)-1].Command, "logtool", binary, 1)
		p.exec(t, exec.Command("/bin/sh", "-c", command+" --dry-run")).want(t, 1, "PLAN", "--output")
	})
}

func TestAFixOnAHostRunsThere(t *testing.T) {
	p, dir := overSSH(t), filepath.Join(t.TempDir(), "it's", "orders-0")
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(data, "clean/orders-0"))))
	check(t, os.WriteFile(filepath.Join(dir, "old.log"), nil, 0o644))
	var report recover.Report
	check(t, json.Unmarshal([]byte(p.run(t, "verify", "--json", "ssh://broker"+dir).want(t, 1).stdout), &report))
	_, command, _ := strings.Cut(report.Findings[0].Fix, ": ")
	p.exec(t, exec.Command("/bin/sh", "-c", command)).want(t, 0)
	p.run(t, "verify", "ssh://broker"+dir).want(t, 0)
}

// The second and third nodes can only be read, and the first is mended from them.
func TestOtherNodesMayBeRemote(t *testing.T) {
	host, bucket, work := overSSH(t), overS3(t), t.TempDir()
	for _, node := range []string{"1", "2", "3"} {
		dir := filepath.Join(work, node)
		check(t, os.CopyFS(filepath.Join(dir, "orders-0"), os.DirFS(filepath.Join(data, map[bool]string{true: torn, false: "clean/orders-0"}[node == "1"]))))
		check(t, os.WriteFile(filepath.Join(dir, "meta.properties"), []byte("version=0\nbroker.id="+node+"\n"), 0o644))
	}
	check(t, store.Upload(filepath.Join(work, "3"), "backups/node-3"))
	both := &place{env: append(host.env, bucket.env...)}
	nodes := []string{filepath.Join(work, "1"), "ssh://broker" + filepath.Join(work, "2"), "s3://backups/node-3"}
	both.run(t, append([]string{"verify"}, nodes...)...).want(t, 1)
	both.run(t, append([]string{"recover"}, nodes...)...).want(t, 0)
	both.run(t, "diff", filepath.Join(work, "1/orders-0"), "s3://backups/node-3/orders-0").want(t, 0)
}
