package operator

import (
	"strings"
	"testing"
)

func TestApplySaysInAParagraphWhatNoBrokerHasApplied(t *testing.T) {
	var out strings.Builder
	(&Applied{Behind: []string{"billing\non orders"}}).Print(&out)
	if want := "unchanged.\n\nIt is stored, but no broker has applied it to 1 subscription: billing\\non orders\n"; !strings.Contains(out.String(), want) {
		t.Errorf("got %q, want it to hold %q", &out, want)
	}
}
