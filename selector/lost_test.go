package selector_test

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestWhatAFieldNoLongerShowsIsUndecided(t *testing.T) {
	for _, c := range []struct {
		source string
		field  selector.Value
		want   selector.Result
	}{
		{"REGEX('90$', x)", selector.Double(19.90), selector.Undecided},
		{"REGEX('^2026', x)", selector.Time(1788249600000, 0), selector.Undecided},
		{"REGEX('90$', x)", selector.Long(1990), selector.True},
		{"x * 1024 > 0", selector.Long(9007199254740993 + 1<<20), selector.Undecided},
		{"x * 512 > 0", selector.Long(9007199254740993), selector.True},
		{"x / 0 > 0", selector.Long(1), selector.True},
		{"x / 0 > 0", selector.Long(0), selector.Unknown},
		{"x < '1965-01-01'", selector.Long(-3650), selector.Undecided},
		{"x < '1965-01-01'", selector.Long(-631152000), selector.Undecided},
		{"x < '1965-01-01'", selector.Long(-631152000000), selector.True},
		{"x < 3650", selector.Time(500*86400000, 0), selector.Undecided},
	} {
		s, err := selector.Compile(c.source)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Eval([]selector.Value{c.field.AsField()}); got != c.want {
			t.Errorf("%s on %v is %s, not %s", c.source, c.field, got, c.want)
		}
	}
}
