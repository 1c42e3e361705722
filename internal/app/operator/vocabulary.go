package operator

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/near"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// These bound the search for a similar name, where producers make names up.
const maxNamesSeen, maxPathLength = 5000, 256

// vocabulary is the names that some messages have.
type vocabulary struct {
	properties map[string]bool
	fields     map[string]field // of JSON objects, by their paths without indexes
}

type field struct{ hasValue, hasMembers bool }

func (v *vocabulary) add(properties map[string]string, body []byte) {
	if v.properties == nil {
		v.properties, v.fields = map[string]bool{}, map[string]field{}
	}
	for name := range properties {
		if len(v.properties) < maxNamesSeen && !strings.HasSuffix(name, jms.TypeSuffix) {
			v.properties[name] = true
		}
	}
	var root map[string]any
	if payload.StartsAsJSONObject(body) && json.Unmarshal(bytes.Trim(body, "\ufeff\x00"), &root) == nil {
		for name, member := range root {
			v.addField(name, member)
		}
	}
}

func (v *vocabulary) addField(path string, value any) {
	f, isKnown := v.fields[path]
	// The keys of a map must not crowd out the first level.
	if room := maxNamesSeen - len(v.fields); !isKnown && (room <= 0 || room < maxNamesSeen/2 && strings.Contains(path, ".")) || len(path) > maxPathLength {
		return
	}
	members, _ := value.(map[string]any)
	v.fields[path] = field{f.hasValue || value != nil, f.hasMembers || len(members) > 0}
	for name, member := range members {
		v.addField(path+"."+name, member)
	}
	items, _ := value.([]any)
	for _, item := range items {
		v.addField(path, item)
	}
}

var indexes = regexp.MustCompile(`\[\d+\]`)

// fieldPath spells an input as a vocabulary would. It is empty for one that reads no JSON field.
func fieldPath(input selector.Input) string {
	path := input.Property
	if input.Kind == selector.ExtensionInput && input.Parser == "json" && len(input.Arguments) == 1 {
		path = input.Arguments[0]
	} else if input.Kind != selector.NamedInput {
		return ""
	}
	return indexes.ReplaceAllString(strings.TrimPrefix(path, "$."), "")
}

// nearField finds the path under another spelling, or else at another depth.
func (v *vocabulary) nearField(path string) string {
	if _, exists := v.fields[path]; exists || path == "" {
		return ""
	}
	steps, known := strings.Split(path, "."), 0
	parent := ""
	for ; known < len(steps)-1; known++ {
		f, exists := v.fields[parent+steps[known]]
		if !exists {
			break
		} else if !f.hasMembers { // null or empty so far, so nothing is known of what it holds
			return ""
		}
		parent += steps[known] + "."
	}
	paths := slices.Sorted(maps.Keys(v.fields))
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
	var siblings []string
	for _, other := range paths {
		if name, isBelow := strings.CutPrefix(other, parent); isBelow && !strings.Contains(name, ".") {
			siblings = append(siblings, name)
		}
	}
	if found := near.Nearest(steps[known], siblings); found != "" {
		return parent + strings.Join(append([]string{found}, steps[known+1:]...), ".")
	}
	for _, other := range paths {
		if others := strings.Split(other, "."); leavesOutSteps(steps, others) || known == 0 && leavesOutSteps(others, steps) {
			return other
		}
	}
	return ""
}

// leavesOutSteps holds if short is long without some of the steps before its last.
func leavesOutSteps(short, long []string) bool {
	if short[len(short)-1] != long[len(long)-1] {
		return false
	}
	for _, step := range long {
		if len(short) > 0 && step == short[0] {
			short = short[1:]
		}
	}
	return len(short) == 0
}

var plainStep = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*(\[\d+\])*$`)

// asName spells a property or a path for a selector.
func asName(path string) string {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		if !plainStep.MatchString(step) {
			steps[i] = "`" + strings.ReplaceAll(step, "`", "``") + "`"
		}
	}
	return strings.Join(steps, ".")
}
