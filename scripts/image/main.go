// Image writes an OCI image archive for Linux to standard output. Each DIR has the
// logtool and THIRD-PARTY-NOTICES.txt of one architecture, and the image has no more.
//
// Usage: image VERSION ARCH=DIR...
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const mediaPrefix = "application/vnd.oci.image."

type platform struct {
	Architecture string `json:"architecture"`
	OS           string `json:"os"`
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int               `json:"size"`
	Platform    *platform         `json:"platform,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// A manifest is of one image, or an index of several.
type manifest struct {
	SchemaVersion int          `json:"schemaVersion"`
	MediaType     string       `json:"mediaType"`
	Config        descriptor   `json:"config,omitzero"`
	Layers        []descriptor `json:"layers,omitempty"`
	Manifests     []descriptor `json:"manifests,omitempty"`
}

type config struct {
	platform
	Config struct {
		Entrypoint []string
		Labels     map[string]string
	} `json:"config"`
	RootFS struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	} `json:"rootfs"`
}

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: image VERSION ARCH=DIR...")
		os.Exit(2)
	}
	if err := write(os.Stdout, os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func write(to io.Writer, version string, builds []string) error {
	out := &archive{tar: tar.NewWriter(to)}
	out.file("oci-layout", 0o644, []byte(`{"imageLayoutVersion":"1.0.0"}`))
	index := manifest{SchemaVersion: 2, MediaType: mediaPrefix + "index.v1+json"}
	for _, build := range builds {
		arch, dir, found := strings.Cut(build, "=")
		if !found {
			return fmt.Errorf("%q is not ARCH=DIR", build)
		}
		plain, packed, err := layer(dir)
		if err != nil {
			return err
		}
		c := config{platform: platform{arch, "linux"}}
		c.Config.Entrypoint, c.Config.Labels = []string{"/logtool"}, map[string]string{"org.opencontainers.image.version": version}
		c.RootFS.Type, c.RootFS.DiffIDs = "layers", []string{digest(plain)}
		m := manifest{SchemaVersion: 2, MediaType: mediaPrefix + "manifest.v1+json"}
		m.Config, m.Layers = out.blob(mediaPrefix+"config.v1+json", encode(c)), []descriptor{out.blob(mediaPrefix+"layer.v1.tar+gzip", packed)}
		image := out.blob(m.MediaType, encode(m))
		image.Platform = &c.platform
		index.Manifests = append(index.Manifests, image)
	}
	// One name stands for all architectures. A registry's tag cannot hold a plus.
	named := out.blob(index.MediaType, encode(index))
	named.Annotations = map[string]string{"org.opencontainers.image.ref.name": strings.ReplaceAll(version, "+", "-")}
	index.Manifests = []descriptor{named}
	out.file("index.json", 0o644, encode(index))
	return out.close()
}

func layer(dir string) (plain, packed []byte, err error) {
	program, programErr := os.ReadFile(filepath.Join(dir, "logtool"))
	notices, noticesErr := os.ReadFile(filepath.Join(dir, "THIRD-PARTY-NOTICES.txt"))
	var raw, zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	files := &archive{tar: tar.NewWriter(io.MultiWriter(&raw, zipper))}
	files.file("logtool", 0o755, program)
	files.file("THIRD-PARTY-NOTICES.txt", 0o644, notices)
	err = errors.Join(programErr, noticesErr, files.close(), zipper.Close())
	return raw.Bytes(), zipped.Bytes(), err
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

func encode[T manifest | config](value T) []byte {
	content, _ := json.Marshal(value) // it holds only strings and numbers
	return content
}

// archive is a tar file that keeps its first error.
type archive struct {
	tar *tar.Writer
	err error
}

func (a *archive) file(name string, mode int64, content []byte) {
	if a.err == nil {
		a.err = a.tar.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content)), ModTime: time.Unix(0, 0)})
	}
	if a.err == nil {
		_, a.err = a.tar.Write(content)
	}
}

func (a *archive) blob(mediaType string, content []byte) descriptor {
	d := descriptor{MediaType: mediaType, Digest: digest(content), Size: len(content)}
	a.file("blobs/"+strings.Replace(d.Digest, ":", "/", 1), 0o644, content)
	return d
}

func (a *archive) close() error { return errors.Join(a.err, a.tar.Close()) }
