package partition_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"logtool/pkg/partition"
)

func Example() {
	if err := appendAndRead(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output:
	// appended [0 1]
	// 0 paid
	// 1 shipped
}

func appendAndRead(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "orders-0")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	p, err := partition.Open(dir, partition.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Shutdown(ctx)) }()

	offsets, err := p.AppendBatch(ctx, []partition.Record{{Value: []byte("paid")}, {Value: []byte("shipped")}})
	if err != nil {
		return err
	}
	fmt.Println("appended", offsets)
	for record, err := range p.Records(ctx, 0, p.HighWaterMark()) {
		if err != nil {
			return err
		}
		fmt.Println(record.Offset, string(record.Value))
	}
	return nil
}
