//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// carve searches an image of noise, text and zeros, with a log in it in extents.
func (b *bench) carve() error {
	const imageBytes, logBytes, extents = 2 << 30, 16 << 20, 512
	m, err := b.partition("carved-0", shape{segments: 1, perBatch: 60, bytes: logBytes})
	if err != nil {
		return err
	}
	log, err := os.ReadFile(m.log)
	if err != nil {
		return err
	}
	image, out := filepath.Join(b.work, "disk.img"), filepath.Join(b.work, "found")
	f, err := os.Create(image)
	if err != nil {
		return err
	}
	source := rand.NewChaCha8([32]byte{})
	noise, text := make([]byte, imageBytes/extents/2), []byte(nil)
	for random := rand.New(source); len(text) < len(noise)/2; {
		text = appendValue(text, random)
	}
	zeros := make([]byte, len(text)-logBytes/extents)
	for extent := range slices.Chunk(append(log, make([]byte, -len(log)&4095)...), logBytes/extents) {
		_, _ = source.Read(noise) // it cannot fail
		for _, part := range [][]byte{noise, extent, text, zeros} {
			_, failed := f.Write(part)
			err = errors.Join(err, failed)
		}
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	clean := func() error { return os.RemoveAll(out) }
	cold := func() error { return errors.Join(clean(), evict(image)) }
	ours, cat := b.logtool("carve", image, out, "--json"), program("cat", image)
	return errors.Join(
		ours.after(clean).prints(fmt.Sprintf(`"records":%d,`, m.records)),
		compare("`carve`, 2 GiB", ours.after(clean), "`cat`", cat),
		compare("`carve`, cold cache", ours.after(cold), "`cat`", cat.after(cold)),
		os.Remove(image))
}
