package dump

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"logtool/pkg/dump/internal/payload"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/evidence"
)

// schemasTopic is where a registry keeps its schemas, unless it is told otherwise.
const schemasTopic = "_schemas"

// openSchemas opens the source that Options.Schemas names.
func (o *Options) openSchemas(ctx context.Context, note func(error)) (*payload.Catalog, error) {
	if payload.IsURL(o.Schemas) {
		return payload.OfRegistry(ctx, o.Schemas)
	}
	if login, _, found := strings.Cut(o.Schemas, "@"); found && strings.Contains(strings.TrimPrefix(login, "ssh:"), ":") {
		if exists, _ := source.Exists(mount.Tree, o.Schemas); !exists { // a mistyped URL, which must not be repeated
			return nil, errors.New("--schemas: there is no such file, and a registry's URL starts with http:// or https://")
		}
	}
	target, err := layout.Resolve(mount.Tree, o.Schemas)
	if err != nil {
		return nil, fmt.Errorf("--schemas: %w", err)
	}
	places := target.Partitions
	if target.Whole {
		if places = target.Of(schemasTopic); len(places) == 0 {
			return nil, fmt.Errorf("--schemas: %s has no %s-0; look on the other brokers, or name the partition if its topic has another name", o.Schemas, schemasTopic)
		}
	}
	if file := places[0].File; file != "" && !strings.HasSuffix(file, layout.Log) {
		return payload.OfFile(mount.Tree, target.Path, note)
	}
	logDir, err := evidence.OfLogDir(mount.Tree, target.LogDir, false)
	if err != nil {
		return nil, err
	}
	log, err := input{place: places[0], logDir: logDir}.open(ctx, stream.Query{MaxBatchBytes: o.MaxBatchBytes}, note)
	if err != nil {
		return nil, err
	}
	return payload.OfTopic(ctx, log, note)
}
