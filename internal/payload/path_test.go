package payload

import (
	"slices"
	"testing"
)

func TestPaths(t *testing.T) {
	for path, want := range map[string][]string{
		"a": {"a"}, "a.b[0].c": {"a", "b", "0", "c"}, "a[0][01]": {"a", "0", "1"}, "a.0.b": {"a", "0", "b"},
		"[2].a": {"2", "a"}, `a["x.y"].z`: {"a", "x.y", "z"}, "order id-2": {"order id-2"},
		"": nil, ".a": nil, "a.": nil, "a..b": nil, "a[]": nil, "a[-1]": nil, "a[0": nil, "a[0]b": nil, "a.[0]": nil, `a["b]`: nil,
	} {
		got, _ := splitPath(path)
		if err := CheckPath(path); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q gives %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestWhatIsNoPathIsOneName(t *testing.T) {
	expect(t, named["json"], []byte(`{"a[]": 1, ".b": 2}`), fields{"a[]": long(1), ".b": long(2)})
}
