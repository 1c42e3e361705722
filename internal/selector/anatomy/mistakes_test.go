package anatomy

import (
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"order-id = 5":             "`order-id`",
		"a = 1 AND x-trace-id > 2": "`x-trace-id`",
		"(order-id) = 5":           "`order-id`",
		"`order-id` = 5":           "",
		"total - tax > 5":          "",
		"total-1 > 5":              "",
		"zip = 01234":              "single quotes",
		"hour = 07":                "",
		"a+b > 5":                  "",
	} {
		s, err := selector.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := Mistakes(s); (len(got) > 0) != (want != "") || want != "" && !strings.Contains(got[0].Hint, want) {
			t.Errorf("%s: %v", source, got)
		}
	}
}
