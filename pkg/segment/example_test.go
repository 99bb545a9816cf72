package segment_test

import (
	"errors"
	"fmt"
	"os"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

func Example() {
	if err := writeAndLookUp(); err != nil {
		fmt.Println(err)
	}
	// Output: offset 1001 is "shipped"
}

func writeAndLookUp() (err error) {
	dir, err := os.MkdirTemp("", "orders-0")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	s, err := segment.Create(dir, 1000)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	b := batch.New(1000, batch.Zstd,
		batch.Record{Timestamp: 1767225600000, Value: []byte("paid")},
		batch.Record{Timestamp: 1767225660000, Value: []byte("shipped")})
	if _, err := s.Append(b, 4096); err != nil {
		return err
	}
	match, _, err := s.OffsetForTimestamp(1767225630000)
	if err != nil {
		return err
	}
	batches, err := s.Read(match.Offset, 1<<20)
	if err != nil {
		return err
	}
	fmt.Printf("offset %d is %q\n", match.Offset, batches[0].Records[match.Offset-1000].Value)
	return nil
}
