package operator

import "testing"

func TestAPartitionsShare(t *testing.T) {
	for name, c := range map[string]struct{ wanted, own, all, want int64 }{
		"no limit":           {0, 30, 100, 30},
		"more than there is": {500, 30, 100, 30},
		"in proportion":      {10, 30, 100, 3},
		"rounded up":         {10, 1, 100, 1},
		"an empty partition": {10, 0, 100, 0},
	} {
		if got := shareOf(c.wanted, c.own, c.all); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
