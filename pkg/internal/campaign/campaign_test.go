package campaign

import (
	"fmt"
	"strings"
	"testing"
)

func TestCampaign(t *testing.T) {
	all := runTrials(t, asked(t, 1), damagedWorld, (*trial).judge)
	fmt.Println("campaign:", all)
	all.report(t)
	if all.trials >= 100 && len(all.refused)*20 > all.trials {
		t.Errorf("more than 5%% were refused:\n%s", grouped(all.refused))
	} else if len(all.refused) > 0 {
		t.Logf("refused:\n%s", grouped(all.refused))
	}
}

// These are picked for being hard, so their share of refusals says nothing.
func TestRareFaults(t *testing.T) {
	runTrials(t, rare, damagedWorld, (*trial).judge).report(t)
}

// This holds the generator and the oracle to account: with no fault, nothing is wrong.
func TestSoundWorlds(t *testing.T) {
	all := runTrials(t, asked(t, 10), soundWorld, func(t *trial) {
		t.damaged.write(t.logs)
		for _, f := range t.verify("--deep").Findings {
			absent := t.bare && (f.Code == "index-missing" || f.Code == "txnindex-wrong")
			if f.Severity != "note" && !absent {
				t.fail("false alarm", "%s: %s", f.Code, f.Message)
			}
		}
		t.judge()
	})
	all.report(t)
	if all.passed != all.trials {
		t.Error(all)
	}
}

// Here a file has a lower name, and a flipped bit makes its first batch agree with that.
func TestBatchesPastANameAreNeitherKeptNorDropped(t *testing.T) {
	runTrials(t, []uint64{27000021921}, damagedWorld, func(t *trial) {
		t.damaged.write(t.logs)
		r := t.check("recover", "--salvage", "--doubtful", "keep")
		if r.exit != 1 || !strings.Contains(r.complaint(), "offsets 316 to 338 cannot be kept in") {
			t.fail("wrong refusal", "%s", r.complaint())
		}
		t.checkUntouched("untouched batch lost", t.survivors(readDisk(t.logs)))
	}).report(t)
}
