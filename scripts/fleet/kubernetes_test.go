//go:build interop

package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	strict "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"logtool/pkg/recover"
)

// decode is as strict as the API server: it minds case, and unknown and repeated fields.
func decode[T batch.Job | batch.CronJob | core.PodSpec](t *testing.T, manifest []byte) (value T) {
	text, err := yaml.YAMLToJSONStrict(manifest)
	check(t, err)
	faults, err := strict.UnmarshalStrict(text, &value)
	check(t, errors.Join(append(faults, err)...))
	return value
}

func TestManifests(t *testing.T) {
	_, manifests := blocks(t)
	for _, manifest := range manifests {
		switch {
		case bytes.HasPrefix(manifest, []byte("apiVersion: batch/v1\nkind: Job\n")):
			job := decode[batch.Job](t, manifest)
			t.Run(job.Name, func(t *testing.T) { runJob(t, job.Spec) })
		case bytes.HasPrefix(manifest, []byte("apiVersion: batch/v1\nkind: CronJob\n")):
			job := decode[batch.CronJob](t, manifest)
			t.Run(job.Name, func(t *testing.T) { runJob(t, job.Spec.JobTemplate.Spec) })
		default:
			run(t, decode[core.PodSpec](t, manifest).InitContainers[0], logs(t, "logs"), 0)
		}
	}
}

func runJob(t *testing.T, job batch.JobSpec) {
	pod, dir := job.Template.Spec, logs(t, "logs")
	container := pod.Containers[0]
	for _, mount := range container.VolumeMounts {
		if !slices.ContainsFunc(pod.Volumes, func(v core.Volume) bool { return v.Name == mount.Name }) {
			t.Errorf("no volume is named %s", mount.Name)
		}
	}
	if job.CompletionMode == nil || *job.CompletionMode != batch.IndexedCompletion {
		run(t, container, dir, 0)
		return
	}
	var whole recover.Report
	check(t, json.Unmarshal(logtool(t, 0, "verify", dir, "--json"), &whole))
	left := whole.Partitions
	for index := range int(*job.Completions) {
		var share recover.Report
		check(t, json.Unmarshal(run(t, container, dir, index), &share))
		left -= share.Partitions
	}
	if left != 0 {
		t.Errorf("the shares hold %d of %d partitions", whole.Partitions-left, whole.Partitions)
	}
}

// run gives logtool a container's arguments, with dir in place of their path.
func run(t *testing.T, container core.Container, dir string, index int) []byte {
	args := slices.Clone(container.Args)
	if strings.HasPrefix(args[1], "/") && !slices.ContainsFunc(container.VolumeMounts, func(m core.VolumeMount) bool {
		return strings.HasPrefix(args[1], m.MountPath+"/") && (args[0] == "verify" || !m.ReadOnly)
	}) {
		t.Errorf("no mount lets %s work on %s", args[0], args[1])
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$(JOB_COMPLETION_INDEX)", strconv.Itoa(index))
	}
	args[1] = dir
	return logtool(t, 0, args...)
}
