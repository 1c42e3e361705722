package upgradetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
)

// A pair belongs to a kind if one of its names has that kind's trait in the message, and the message is delivered
// again once that name is given the value that bbde174 saw. The value is given as a typed property.

// nowReadable is the one kind that the selector's text cannot show.
const nowReadable migrate.ChangeKind = "now-readable"

// trait is a way in which a name may be read otherwise today.
type trait struct {
	kind migrate.ChangeKind
	was  any // an array only where INLIST searches it
}

type (
	unreadable struct{}
	untyped    string
)

var (
	extension    = regexp.MustCompile(`^EXTENSION\('?(\w+)'?, '(.*)'\)$`)
	spellsTime   = regexp.MustCompile(`^\d{4}-\d\d-\d\d`).MatchString
	spellsMillis = regexp.MustCompile(`^\d{13}$`).MatchString
	spellsOthers = regexp.MustCompile(`^(?i:true|false|-?[\d.]+(e\+\d+)?)$`).MatchString
	quotesValue  = regexp.MustCompile(`'(?i:true|false|\d[^']*)'`).MatchString
	quotesTime   = regexp.MustCompile(`'\d{4}-\d\d-\d\d[^']*'`)
	unquotedDate = regexp.MustCompile(`[^']2026-10-15|9/1/2026`).MatchString
	slashInXML   = regexp.MustCompile(`EXTENSION\('xml', '[^']*/`).MatchString
)

func (t template) converts() bool { return strings.HasPrefix(t.text, "convert_string_expressions:") }

func isArray(value any) bool {
	_, is := value.(array)
	return is
}

// traits is of one name in a selector.
func (m *message) traits(t template, name string, asList bool) []trait {
	if name == "{key}" {
		return traitsOfText(m.key)
	}
	if call := extension.FindStringSubmatch(name); call != nil {
		parser := call[1]
		if parser == "format" {
			parser = m.properties[parser]
		}
		if parser == "json" && string(m.payload) == "[1, 2]" { // through which any path now goes
			return []trait{{migrate.WasNull, nil}}
		}
		if parser != string(m.form) && (parser != "json" || !m.form.isJSON()) {
			return nil
		}
		return m.traitsOfField(t, call[2], asList, false)
	}
	name = strings.Trim(name, "`")
	switch {
	case strings.HasPrefix(name, "__MSG_PROP_") && m.has(name):
		return []trait{{migrate.PrivateProperty, untyped(m.properties[name])}}
	case strings.HasPrefix(name, "__MSG_PROP_"): // which was looked for in the payload too
		return []trait{{migrate.PrivateProperty, unreadable{}}}
	case m.has(name) && (m.isJMS() || m.has(name+"_jsmtype")) && !t.converts():
		return nil
	case m.has(name):
		return traitsOfText(m.properties[name])
	case m.fields == nil || m.form == xml || m.form == csv:
		return nil
	}
	hadSchema := m.form.hasSchema() && !m.batched
	switch {
	case m.isJMS() && !m.form.hasSchema() && !strings.ContainsAny(name, ".[") && !asList:
		return nil
	case m.isJMS(), !hadSchema && !m.isCopy(), hadSchema && m.form == stringJSON && name != "value":
		if m.mayHave(name) {
			return []trait{{migrate.WasNull, nil}}
		}
		return nil
	case m.form == foreignJSON, m.batched && m.form.hasSchema(), (!hadSchema || m.form == orphanJSON && m.unnamed) && m.mayHave(name):
		return []trait{{nowReadable, unreadable{}}}
	case !hadSchema, m.form == orphanJSON, m.form == stringJSON:
		return nil
	}
	return m.traitsOfField(t, name, asList, true)
}

func traitsOfText(text string) []trait {
	if spellsTime(text) {
		return []trait{{migrate.SameTime, text}, {migrate.TextAsValue, text}}
	}
	return nil
}

func stepsOf(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("$/.[]", r) })
}

func (m *message) mayHave(path string) bool {
	return m.fields[path] != nil || m.fields[stepsOf(path)[0]] != nil || path == "value" && m.form == stringJSON
}

func (m *message) traitsOfField(t template, path string, asList, underSchema bool) (traits []trait) {
	if m.fields == nil || strings.Contains(path, "]/") { // which is no path
		return nil
	}
	if m.lenient || asList && strings.HasSuffix(path, "]") && (m.form == xml || m.form == csv) {
		traits = append(traits, trait{nowReadable, unreadable{}})
	}
	value, repeats := m.oldValue(path)
	items, isList := value.(array)
	was := value
	switch {
	case value == nil && m.mayHave(path) && len(stepsOf(path)[0]) < len(path):
		return append(traits, trait{migrate.WasNull, nil})
	case isList && !asList && repeats:
		was, items = items[0], nil
	case isList && !asList:
		was, items = "[...]", nil
		traits = append(traits, trait{migrate.ArrayAsText, was})
	case !isList:
		items = array{value}
	}
	if text, isString := was.(string); isString && (m.form == xml || m.form == csv) && !spellsTime(text) {
		was = untyped(text)
	}
	if asList && !isList && value != nil && (m.form == xml || m.form == csv) {
		was = array{was}
	}
	nests := slices.ContainsFunc(items, isArray)
	if nests {
		traits = append(traits, trait{migrate.ArrayAsText, was})
	}
	if repeats || nests || isList && !asList {
		traits = append(traits, trait{migrate.AnyItem, was})
	}
	if underSchema && (m.form == declaredJSON && declaredSpellings[path] != nil || m.form == avro && path == "amount") {
		traits = append(traits, trait{migrate.SchemaType, was})
	}
	for _, item := range items {
		switch v := item.(type) {
		case string:
			if spellsTime(v) || spellsMillis(v) {
				traits = append(traits, trait{migrate.SameTime, was})
			}
			if spellsTime(v) || spellsOthers(v) {
				traits = append(traits, trait{migrate.TextAsValue, was})
			}
		case bool, int64, float64, json.Number: // against a quoted literal, or another name's text
			if quotesValue(t.text) || len(marked.FindAllString(t.text, 2)) > 1 || strings.Contains(t.text, "JMS") {
				traits = append(traits, trait{migrate.TextAsValue, was})
			}
		}
	}
	return traits
}

// oldValue follows a path as bbde174 did: into no string, and in XML into the first of repeated elements.
func (m *message) oldValue(path string) (value any, repeats bool) {
	if strings.ContainsAny(path, "$/") {
		return nil, false
	}
	value, isText := any(m.fields), m.form == xml || m.form == csv
	for _, step := range stepsOf(path) {
		items, isList := value.(array)
		if !isList && isText {
			items = array{value}
		}
		if index, err := strconv.Atoi(step); err == nil {
			if value = nil; index < len(items) {
				value = items[index]
			}
			continue
		}
		if isList && isText {
			value, repeats = items[0], true
		}
		members, _ := value.(object)
		value = members[step]
	}
	return value, repeats || isArray(value) && isText
}

// undo gives the pair without its traits of these kinds, and reports whether it had any.
func undo(t template, m *message, kinds ...migrate.ChangeKind) (template, *message, bool) {
	undone, given := *m, 0
	var give func(value any) string
	give = func(value any) string {
		if given++; given == 1 {
			undone.properties = maps.Clone(m.properties)
		}
		name := fmt.Sprint("given_", given)
		switch v := value.(type) {
		case unreadable:
			undone.properties[name], undone.properties[name+"_jsmtype"] = "?", "int"
		case untyped:
			if m.isJMS() && undone.orderingKey == "" && v != "" { // whose properties are never untyped
				undone.orderingKey = string(v)
				return "{orderingKey}"
			}
			undone.properties[name] = string(v)
		case object:
			return give("{...}")
		case array:
			members := []string{"NULL"}
			for _, item := range v {
				if isArray(item) {
					item = "[...]"
				}
				members = append(members, give(item))
			}
			return "MAKELIST(" + strings.Join(members, ", ") + ")"
		case nil:
			return "__MSG_PROP_NULL"
		case string:
			if t.converts() && spellsTime(v) {
				v = "no time: " + v
			}
			undone.setProperty(name, v, true)
		default:
			undone.setProperty(name, v, true)
		}
		return name
	}
	text := marked.ReplaceAllStringFunc(t.text, func(name string) string {
		for _, trait := range m.traits(t, unmark(name), strings.HasPrefix(name, "‹")) {
			if slices.Contains(kinds, trait.kind) {
				return give(trait.was)
			}
		}
		return name
	})
	if slices.Contains(kinds, migrate.WrappedInt) {
		text = strings.ReplaceAll(text, "30 * 86400000", "-1702967296")
		if qty, err := strconv.ParseInt(m.properties["qty"], 10, 32); err == nil && m.has("qty_jsmtype") {
			text = strings.ReplaceAll(text, "«qty» * 1000000 * 1000", fmt.Sprint(int32(qty*1e9)))
		}
	}
	if slices.Contains(kinds, migrate.TextAsValue) && (strings.Contains(text, "JMSTimestamp") || t.converts()) {
		text = quotesTime.ReplaceAllString(text, "'no time'")
	}
	return template{text: text}, &undone, text != t.text
}
