package kraft

import (
	"errors"
	"maps"
	"slices"

	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

const metadataVersion = "metadata.version"

// EncodeBootstrap gives a bootstrap.checkpoint that sets the features, as
// formatting a directory at timestamp would: metadata.version comes first.
func EncodeBootstrap(features map[string]int16, timestamp int64) (data []byte, err error) {
	if features[metadataVersion] <= 0 {
		return nil, errors.New("a bootstrap checkpoint needs the level of " + metadataVersion)
	}
	levels := []schema.Record{&schema.FeatureLevelRecord{Name: metadataVersion, FeatureLevel: features[metadataVersion]}}
	for _, name := range slices.Sorted(maps.Keys(features)) {
		if name != metadataVersion {
			levels = append(levels, &schema.FeatureLevelRecord{Name: name, FeatureLevel: features[name]})
		}
	}
	var offset int64
	for _, records := range [][]schema.Record{{&schema.SnapshotHeader{}}, levels, {&schema.SnapshotFooter{}}} {
		if data, err = appendBatch(data, offset, 0, timestamp, records); err != nil {
			return nil, err
		}
		offset += int64(len(records))
	}
	return data, nil
}

// appendBatch encodes records, of which all or none are control records.
func appendBatch(dst []byte, offset int64, epoch int32, timestamp int64, records []schema.Record) ([]byte, error) {
	encoded := make([]batch.Record, len(records))
	for i, r := range records {
		key, value, err := schema.Encode(r)
		if err != nil {
			return nil, err
		}
		encoded[i] = batch.Record{Offset: offset + int64(i), Timestamp: timestamp, Key: key, Value: value}
	}
	b := batch.New(offset, batch.None, encoded...)
	if b.LeaderEpoch = epoch; encoded[0].Key != nil {
		b.Attributes |= batch.Control
	}
	return b.Encode(dst)
}
