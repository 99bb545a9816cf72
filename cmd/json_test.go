package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"logtool/pkg/recover"
	"testing"
)

func TestLongListsAreWrittenAsTheEncoderWould(t *testing.T) {
	o := &recover.Outcome{Warnings: []string{`"actions":[`}}
	for i := range 2 * longList {
		o.Actions = append(o.Actions, recover.Action{Path: fmt.Sprint(i), Message: `"findings":[`})
		o.Findings = append(o.Findings, recover.Finding{FirstOffset: new(int64(i))})
	}
	want, err := json.Marshal(o)
	var got bytes.Buffer
	if writeJSON(&got, o); err != nil || got.String() != string(want)+"\n" || len(o.Actions) != 2*longList {
		t.Errorf("%v\n%.300s\n%.300s", err, &got, want)
	}
}
