package learn

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

// labelKey names the column to predict. A learner that predicts none leaves that column out.
const labelKey = "label"

// featuresKey lists the columns to learn from. It is applied as the table is read.
const featuresKey = "features"

// Columns says which columns of a file a function reads. With no function, they are those that any would.
func Columns(function string, settings map[string]string) (choice dataset.Choice, err error) {
	choice.Label = settings[labelKey]
	if l, err := find(function); err == nil {
		choice.LastIsLabel = l.task.supervised()
	}
	if list, isSet := settings[featuresKey]; isSet {
		choice.Features, err = parseFeatures(list)
	}
	return choice, err
}

func parseFeatures(list string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(list))
	reader.TrimLeadingSpace, reader.LazyQuotes = true, true
	cells, _ := reader.Read() // with lazy quotes, it fails only if there is nothing
	var names []string
	for _, name := range cells {
		if name = strings.TrimSpace(name); slices.Contains(names, name) {
			return nil, fmt.Errorf("features names %.40q twice", name)
		} else if name != "" {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, errors.New("features is empty, but must list columns, as features=a,b")
	}
	return names, nil
}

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
		if key == featuresKey {
			if _, err := parseFeatures(settings[key]); err != nil {
				return nil, err
			}
		}
		if key == labelKey || key == featuresKey {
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
