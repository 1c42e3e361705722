package migrate

import (
	"fmt"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// That no change is missed is for internal/testing/upgradetest to show.
func TestChangesSpareWhatCanOnlyGain(t *testing.T) {
	for source, want := range map[string]string{
		"region = 'eu' AND total > 100":                        "[]",
		"region IN ('eu', 'uk') OR total BETWEEN 1 AND 5":      "[]",
		"sku LIKE 'A%' AND rush AND coupon IS NOT NULL":        "[]",
		"INLIST(tags, 'red') AND REGEX('^A', sku)":             "[]",
		"NOT (coupon IS NULL) AND EXTENSION('json', 'a') = 20": "[]",
		"{time} - JMSTimestamp > 30 * 86400000":                "[wrapped-int]",
		"a == 1":                                               "[]",
		"NOT (coupon IS NOT NULL)":                             "[was-null]",
		"region <> 'eu'":                                       "[any-item]",
		"tags LIKE '%'":                                        "[array-as-text]",
		"age > 30 * 86400000":                                  "[wrapped-int]",
		"age > 3 * 86400000":                                   "[]",
		"at < 1788249600000":                                   "[schema-type]",
		"EXTENSION('xml', 'a/b')":                              "[now-refused]",
	} {
		var kinds []ChangeKind
		for _, change := range Changes(source, func(input selector.Input) Origin {
			if input.Kind == selector.MacroInput || input.Name == "JMSTimestamp" {
				return FromHeader
			}
			return FromPayload
		}) {
			kinds = append(kinds, change.Kind)
		}
		if fmt.Sprint(kinds) != want {
			t.Errorf("%s: %v, not %s", source, kinds, want)
		}
	}
}
