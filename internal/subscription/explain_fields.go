package subscription

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/near"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// These bound the fields that are searched for a near miss.
const maxListedPaths, maxListedIndexes = 2000, 4

// comesFromPayload reports whether an identifier's value is looked for in the loaded message's payload.
func (v *view) comesFromPayload(use *slotUse) bool {
	at, isField := v.layout.fieldAt[use.slot]
	return use.input.Kind == selector.ExtensionInput || isField && v.isField(&v.layout.fields[at])
}

// pathOf gives what an identifier would be in a payload.
func pathOf(input *selector.Input) string {
	if input.Kind == selector.ExtensionInput {
		return strings.Join(input.Arguments, ".")
	}
	return input.Path
}

// nearName finds a property or a field that an absent identifier may be a misspelling of.
func (v *view) nearName(use *slotUse, properties map[string]string, jsonPaths func() []string) string {
	input := &use.input
	if _, isSet := properties[input.Property]; input.Kind == selector.MacroInput || input.Fallback || isSet && input.Kind == selector.NamedInput {
		return ""
	}
	if input.Kind == selector.NamedInput {
		others := slices.DeleteFunc(slices.Collect(maps.Keys(properties)), func(other string) bool { return strings.HasSuffix(other, jms.TypeSuffix) })
		if found := near.Nearest(input.Property, others); found != "" {
			return found
		}
	}
	if !v.comesFromPayload(use) {
		return ""
	}
	path := strings.TrimPrefix(pathOf(input), "$.")
	if v.hasSchema && v.schema != nil && input.Kind == selector.NamedInput {
		if field := v.schema.format.Shape().Field(path); field.Declared || field.Near != "" {
			return field.Near
		}
	}
	paths := jsonPaths()
	if slices.Contains(paths, path) {
		return ""
	}
	if found := near.Nearest(path, paths); found != "" {
		return found
	}
	if at := slices.IndexFunc(paths, func(other string) bool { return strings.HasSuffix(other, "."+path) }); at >= 0 {
		return paths[at]
	}
	return ""
}

// whyMissing words why an identifier is NULL or unavailable in the loaded message, or returns "".
func (v *view) whyMissing(use *slotUse, properties map[string]string, nearName string, jsonPaths func() []string) string {
	input, inPayload := &use.input, v.comesFromPayload(use)
	name := shown(strings.TrimSuffix(input.Name, payload.EveryItem))
	if v.row.Get(use.slot) == selector.Unavailable() {
		return v.whyUnavailable(use, name, properties)
	}
	_, isSet := properties[input.Property]
	_, nearIsProperty := properties[nearName]
	why := name + " is neither a property nor set in the payload"
	switch {
	case input.Kind == selector.MacroInput:
		return ""
	case input.Kind == selector.ExtensionInput && input.Parser == "" && !isSet:
		return "the property " + shown(input.Property) + ", which names the parser, is not set"
	case input.Kind == selector.ExtensionInput:
		why = name + " is not set in the payload"
	case nearName != "" && nearIsProperty:
		return name + " is not set; the message has " + shown(nearName)
	case !inPayload || v.isFromJMS() && isPlain(input) && v.schema == nil:
		if slices.Contains(jsonPaths(), input.Path) {
			return name + " is not set; the payload has it, but here a plain name is only a property: write $." + name
		}
		return ""
	case len(v.version) == 0 && !v.isJSONObject():
		return ""
	}
	if nearName != "" {
		return why + ", which has " + shown(nearName)
	}
	return why
}

func (v *view) whyUnavailable(use *slotUse, name string, properties map[string]string) string {
	if !v.comesFromPayload(use) {
		return whyUnavailable(&use.input, properties, v.doubts)
	}
	if at, isField := v.layout.fieldAt[use.slot]; isField && v.hasSchema && v.schema != nil && v.layout.misspellingsUnder(v.schema)[at] != "" {
		return v.layout.misspellingsUnder(v.schema)[at]
	}
	for _, doubt := range v.doubts {
		if strings.HasPrefix(doubt, "the payload") || strings.Contains(doubt, "EXTENSION") {
			return name + " cannot be had: " + doubt
		}
	}
	return ""
}

// jsonPaths lists the payload's fields if it is a JSON object, the shallow ones first.
func (v *view) jsonPaths() (paths []string) {
	type place struct {
		path  string
		value any
	}
	var root map[string]any
	if body, err := v.currentBody(); err != nil || json.Unmarshal(bytes.Trim(body, "\ufeff\x00"), &root) != nil {
		return nil
	}
	seen := map[string]bool{"": true}
	for pending := []place{{"", root}}; len(pending) > 0 && len(paths) < maxListedPaths; pending = pending[1:] {
		at := pending[0]
		if len(at.path) > near.MaxLength {
			continue
		}
		if !seen[at.path] {
			seen[at.path], paths = true, append(paths, at.path)
		}
		members, _ := at.value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			pending = append(pending, place{strings.TrimPrefix(at.path+"."+name, "."), members[name]})
		}
		items, _ := at.value.([]any)
		for i, item := range items {
			if pending = append(pending, place{at.path, item}); i < maxListedIndexes && !strings.Contains(at.path, "[") {
				pending = append(pending, place{at.path + "[" + strconv.Itoa(i) + "]", item})
			}
		}
	}
	return paths
}

// shown keeps control characters from a terminal.
func shown(name string) string { return strings.Trim(strconv.Quote(name), `"`) }
