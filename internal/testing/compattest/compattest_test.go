package compattest

import (
	"slices"
	"testing"
)

func TestOnlyAdditionsKeepAPromise(t *testing.T) {
	got := broken("changed int\ngone int\nkept int\n", []string{"added int", "changed int64", "kept int"})
	if want := []string{"changed int", "gone int"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
