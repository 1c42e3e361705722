package learn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// labelKey names the column to predict. A learner that predicts none leaves that column out.
const labelKey = "label"

type span struct {
	least, most float64
	whole       bool
}

// Defaults stand where each setting is read, since some depend on the table.
var spans = map[string]span{
	"contamination": {1e-6, 0.5, false},
	"depth":         {1, 64, true},
	"directions":    {0, 1024, true},
	"epochs":        {1, 100_000, true},
	"hidden":        {1, 1024, true},
	"iterations":    {1, 10_000, true},
	"k":             {1, 1000, true},
	"lambda":        {0, 1e12, false},
	"leaf_rows":     {1, 1e9, true},
	"leaves":        {2, 1e6, true},
	"rate":          {1e-6, 1, false},
	"restarts":      {1, 100, true},
	"sample":        {2, 1e9, true},
	"seed":          {0, 1e9, true},
	"split_inputs":  {1, maxInputs, true},
	"trees":         {1, 2000, true},
}

func (l *learner) parse(settings map[string]string) (map[string]float64, error) {
	values := map[string]float64{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(l.settings(), key) {
			return nil, fmt.Errorf("%s has no setting %q; it takes %s", l.name, key, strings.Join(l.settings(), ", "))
		}
		if key == labelKey {
			continue
		}
		value, err := parseSetting(key, strings.TrimSpace(settings[key]))
		if err != nil {
			return nil, err
		}
		values[key] = value
	}
	return values, nil
}

func parseSetting(key, text string) (float64, error) {
	if key == "scale" {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return 0, fmt.Errorf("scale is %q, but must be true or false", text)
		}
		return float64(oneIf(on)), nil
	}
	s := spans[key]
	value, err := strconv.ParseFloat(text, 64)
	if err == nil && value >= s.least && value <= s.most && (!s.whole || value == math.Trunc(value)) {
		return value, nil
	}
	kind := "a number"
	if s.whole {
		kind = "a whole number"
	}
	return 0, fmt.Errorf("%s is %q, but must be %s from %s to %s", key, text, kind, plain(s.least), plain(s.most))
}

func plain(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
