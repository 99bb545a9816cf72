//go:build interop

package interop

import (
	"testing"

	"logtool/scripts/internal/broker"
)

func TestNewNodeDrawsNoAlarm(t *testing.T) {
	for name, static := range map[string]bool{"standalone": false, "static voters": true} {
		t.Run(name, func(t *testing.T) {
			b, err := kafka.Prepare(t.Context(), broker.Config{LogDir: t.TempDir(), StaticVoters: static})
			check(t, err)
			t.Cleanup(func() { check(t, b.Close()) })
			t.Run("formatted", func(t *testing.T) { isHealthy(t, copyOf(t, b.LogDir())) })
			check(t, b.Restart(t.Context()))
			t.Run("running", func(t *testing.T) { drawsNoAlarm(t, b.LogDir()) })
			check(t, b.Stop(t.Context()))
			t.Run("stopped", func(t *testing.T) { isHealthy(t, b.LogDir()) })
		})
	}
}
