package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/javaprops"
	"github.com/pulsar-filter/pulsar-filter/internal/model/learn"
)

// settings are those of a file beside training data. "k" is for every function that takes it, and "knn.k" for one.
type settings map[string]string

func parseSettings(file string, text []byte) (settings, error) {
	entries, err := javaprops.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	parsed := settings{}
	for _, entry := range entries {
		key, value := strings.ToLower(entry.Key), strings.TrimSpace(entry.Value)
		if _, isRepeated := parsed[key]; isRepeated {
			return nil, fmt.Errorf("%s:%d: %s is set twice", file, entry.Line, key)
		}
		if err := checkSetting(key, value); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, entry.Line, err)
		}
		parsed[key] = value
	}
	return parsed, nil
}

// checkSetting allows a value that any function with that key takes. One that does not will say so when it trains.
func checkSetting(key, value string) (err error) {
	if function, key, isForOne := strings.Cut(key, "."); isForOne {
		return learn.CheckSetting(function, key, value)
	}
	var known []string
	for _, function := range learn.Functions() {
		keys := learn.Settings(function)
		if known = append(known, keys...); slices.Contains(keys, key) {
			if err = learn.CheckSetting(function, key, value); err == nil {
				return nil
			}
		}
	}
	if err != nil {
		return err
	}
	slices.Sort(known)
	return fmt.Errorf("there is no setting %.40q; there are %s", key, strings.Join(slices.Compact(known), ", "))
}

func (s settings) of(function string) map[string]string {
	chosen := map[string]string{}
	for _, key := range learn.Settings(function) {
		for _, spelling := range []string{key, function + "." + key} {
			if value, isSet := s[strings.ToLower(spelling)]; isSet {
				chosen[key] = value
			}
		}
	}
	return chosen
}
