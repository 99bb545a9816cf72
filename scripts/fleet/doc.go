// Package fleet holds the recipes of docs/fleet.md against Kubernetes' API types
// and Prometheus. The tests have the build tag interop, and need promtool.
package fleet
