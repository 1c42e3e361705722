package operator

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/app/explain"
	"github.com/pulsar-filter/pulsar-filter/internal/near"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Mistake is a part of a selector that is probably not what was meant. Its hint is the repair.
type Mistake struct {
	Kind    string `json:"kind"`
	Refuses bool   `json:"refuses"` // else it is only a doubt
	selector.Error
}

// The kinds of mistake.
const (
	unknownName  = "unknown-name"
	undecided    = "undecided"
	unquotedWord = "unquoted-word"
	neverTrue    = "never-true"
	bareName     = "bare-name"
	unknownValue = "unknown-value"
	noneSelected = "none-selected"
)

// These bound the mistakes of each kind, and the searches for a near name, in a selector that a program wrote.
const maxMistakes, maxSearches = 20, 500

// inspection holds a selector against the messages that were tallied, and against the topic's schema, which may be nil.
type inspection struct {
	*Tally
	schema   *subscription.Schema
	headers  []string
	added    []string // see Candidate.Added
	mistakes []Mistake
	searches int
}

func (t *Tally) inspect(schema *subscription.Schema, added []string) *inspection {
	in := &inspection{Tally: t, schema: schema, added: added, headers: subscription.Headers(t.selector.Dialect()), mistakes: []Mistake{}}
	in.findNames()
	in.findUndecided()
	in.findValues()
	slices.SortStableFunc(in.mistakes, func(a, b Mistake) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return in
}

func (in *inspection) add(kind string, refuses bool, at anatomy.Place, message, hint string) {
	alike := 0
	for _, mistake := range in.mistakes {
		if mistake.Kind == kind && mistake.Refuses == refuses {
			alike++
		}
	}
	if alike < maxMistakes {
		in.mistakes = append(in.mistakes, Mistake{kind, refuses, at.Fault(message, hint)})
	}
}

func (in *inspection) isPlain(name int) bool {
	input := in.inputs[name]
	return input.Kind == selector.NamedInput && !input.AsList && payload.IsOneStep(input.Path)
}

func (in *inspection) isOnlyProperty(name int) bool {
	return in.selector.Dialect() == selector.Starlight || in.propertiesOnly && in.isPlain(name)
}

// declaration is empty for a name that is not read under the schema.
func (in *inspection) declaration(name int) subscription.Declaration {
	if in.inputs[name].Kind != selector.NamedInput || in.isOnlyProperty(name) || in.isHeader(name) || in.isAdded(name) {
		return subscription.Declaration{}
	}
	return subscription.DeclarationOf(in.schema, in.inputs[name].Path)
}

func (in *inspection) isHeader(name int) bool {
	return slices.Contains(in.headers, in.inputs[name].Property)
}

func (in *inspection) isAdded(name int) bool {
	return slices.Contains(in.added, in.inputs[name].Property)
}

// isKnown holds for a name that a message has set, or that the schema declares.
func (in *inspection) isKnown(name int) bool {
	return in.property(name).Set > 0 || in.declaration(name).Declared
}

// occurs holds for a name of which there is any trace, and for one that is no property or field.
func (in *inspection) occurs(name int) bool {
	input := in.inputs[name]
	f, isField := in.seen.fields[fieldPath(input)]
	isUnread := in.isPlain(name) && f.hasValue && in.property(name).unavailable == 0 // as on a JMS producer's message
	return in.isKnown(name) || fieldPath(input) == "" || in.isHeader(name) || in.isAdded(name) || in.seen.properties[input.Property] ||
		isField && !isUnread ||
		slices.ContainsFunc(in.anatomy.Names[name].Otherwise, in.occurs)
}

// isPlainItem holds for a name within ANY or ALL that may stand for the item itself, as t does in ANY(tags, t = 'a').
func (in *inspection) isPlainItem(name int) bool {
	return slices.ContainsFunc(in.anatomy.Names[name].Arrays, func(array int) bool {
		return !in.seen.fields[fieldPath(in.inputs[array])].hasMembers && in.declaration(array).Example != selector.Object()
	})
}

// nearest gives a name that occurs, and that this one may be a misspelling of.
func (in *inspection) nearest(name int) string {
	if in.searches++; in.searches > maxSearches {
		return ""
	}
	input := in.inputs[name]
	if input.Kind == selector.NamedInput && len(in.anatomy.Names[name].Arrays) == 0 {
		others := slices.Concat(slices.Sorted(maps.Keys(in.seen.properties)), in.headers, in.added)
		if !strings.HasPrefix(strings.ToUpper(input.Property), "JMS") { // msgPriority is no misspelling of a header
			others = slices.DeleteFunc(others, func(other string) bool { return strings.HasPrefix(other, "JMS") })
		}
		if found := near.Nearest(input.Property, others); found != "" {
			return found
		}
	}
	if found := in.declaration(name).Near; found != "" || in.isOnlyProperty(name) {
		return found
	}
	return in.seen.nearField(fieldPath(input))
}

// unprefixed gives a path without its first step, if that occurs. It is certain unless the first step may yet hold the rest.
func (in *inspection) unprefixed(name int) (rest string, isCertain bool) {
	first, rest, _ := strings.Cut(fieldPath(in.inputs[name]), ".")
	_, isField := in.seen.fields[rest]
	if rest == "" || in.isPlain(name) || in.isOnlyProperty(name) || len(in.anatomy.Names[name].Arrays) > 0 ||
		!isField && !in.seen.properties[rest] && !subscription.DeclarationOf(in.schema, rest).Declared {
		return "", false
	}
	if subscription.DeclarationOf(in.schema, first).Declared {
		return rest, in.inputs[name].Kind == selector.NamedInput && !in.declaration(name).MayExist
	}
	_, isSeen := in.seen.fields[first]
	return rest, !isSeen
}

func differInDigits(a, b string) bool {
	return a != b && digits.ReplaceAllString(a, "") == digits.ReplaceAllString(b, "")
}

var digits = regexp.MustCompile(`\d+`)

func (in *inspection) arrays() (names []string) {
	for name, input := range in.inputs {
		if in.property(name).Types["array"] > 0 || in.declaration(name).IsArray {
			names = append(names, input.Name)
		}
	}
	return names
}

func (in *inspection) findNames() {
	words := in.findWords()
	for name, input := range in.inputs {
		if !input.Fallback && !words[name] && !in.isPlainItem(name) {
			in.examineName(name)
		}
	}
}

func (in *inspection) examineName(name int) {
	p, at, declared := in.property(name), in.anatomy.Names[name].Place, in.declaration(name)
	shown := shortened(strings.TrimSuffix(in.inputs[name].Name, payload.EveryItem), 100)
	if in.occurs(name) {
		// The broker leaves it undecided wherever it is absent.
		if declared.Misspelling != "" && (p.unavailable > 0 || p.InPayload > 0) {
			in.add(unknownName, 2*p.unavailable > in.messages, at, declared.Misspelling+", so a message that lacks it is undecided", renameHint(declared.Near))
		}
		return
	}
	found := in.nearest(name)
	rest, isPrefixed := in.unprefixed(name)
	switch isHidden := in.isPlain(name) && (in.seen.fields[fieldPath(in.inputs[name])].hasValue || subscription.DeclarationOf(in.schema, in.inputs[name].Path).Declared); {
	case isHidden && in.selector.Dialect() == selector.Starlight:
		found = ""
		in.add(unknownName, in.messages > 0, at, shown+" is a field of the payload, and the starlight dialect reads only properties", "give --dialect default")
	case isHidden: // where the subscription has asked for that, only messages can show that there is no such property
		found = "$." + shown
		in.add(unknownName, !in.propertiesOnly || in.messages > 0, at, shown+" is a field of the payload, but here a plain name is only a property", "for the field, write "+found)
	case found != "":
		owner := "the messages have "
		if found == declared.Near {
			owner = "the schema has "
		} else if slices.Contains(in.headers, found) {
			owner = "there is the header "
		}
		if found != declared.Near && differInDigits(fieldPath(in.inputs[name]), found) { // as temp2 beside temp1
			in.add(unknownName, false, at, shown+" occurs nowhere; "+owner+found, "if it is not just rare, "+renameHint(found))
		} else {
			in.add(unknownName, true, at, shown+" occurs nowhere; "+owner+found, renameHint(found))
		}
	case isPrefixed:
		found = rest
		in.add(unknownName, true, at, shown+" occurs nowhere, but "+rest+" does", renameHint(rest))
	case declared.Misspelling != "":
		in.add(unknownName, true, at, declared.Misspelling, renameHint(""))
	case rest != "" && len(p.Types) == 0:
		in.add(unknownName, false, at, shown+" occurs nowhere, but "+rest+" does", "if it is not just rare, "+renameHint(rest))
	case in.messages > 0 && len(p.Types) == 0:
		in.add(unknownName, false, at, fmt.Sprintf("%s occurs in none of the %d messages", shown, in.messages), "that is as it should be if it is rare")
	case in.messages == 0 && in.schema != nil && in.inputs[name].Kind == selector.NamedInput && !in.isOnlyProperty(name) && !declared.MayExist:
		in.add(unknownName, false, at, shown+" is not in the schema", "that is as it should be if it is a property")
	}
	if in.messages > 0 {
		in.Properties[name].Similar = found
	}
}

func renameHint(found string) string {
	if found == "" {
		return "write the name that the field has now"
	}
	return "write " + asName(found)
}

func (in *inspection) findUndecided() {
	declared := in.explainDeclared()
	for i, part := range in.anatomy.Clauses {
		text := explain.OneLine(part.Text())
		if in.messages > 0 {
			c := in.Clauses[i]
			// A clause that others guard does no harm where it is undecided.
			if c.incomparable > 0 && (c.mattered || c.True+c.False == 0) {
				message := fmt.Sprintf("%s is undecided for %s of the messages: %s", text, shareText(c.incomparable, in.messages), c.Reason)
				in.add(undecided, 2*c.incomparable > in.messages, part.Place, message, in.undecidedHint(part, c.Reason))
			}
		}
		fits := func(e selector.Explanation) bool { return e.Clauses[i].Result != selector.Undecided }
		if len(part.Names) == 0 || slices.ContainsFunc(declared, fits) ||
			part.HasCall && slices.ContainsFunc(part.Names, func(name int) bool { return in.declaration(name).IsArray }) {
			continue
		}
		var types []string
		isCertain := true
		for _, name := range part.Names {
			if id := declared[0].Identifiers[name]; id.Type != "" {
				types = append(types, strings.TrimSuffix(id.Name, payload.EveryItem)+" as "+declaredType(id))
				isCertain = isCertain && !in.declaration(name).IsJSONEnum
			}
		}
		if reason := "the schema declares " + strings.Join(types, " and "); len(types) > 0 && isCertain {
			in.add(undecided, true, part.Place, text+" would be undecided: "+reason, in.undecidedHint(part, reason))
		} else if len(types) > 0 {
			in.add(undecided, false, part.Place, text+" may be undecided: "+reason, "Python's client writes an enum's value, and the others its symbol")
		}
	}
}

// explainDeclared tries values of the declared types for the names that no message has set.
// It does so twice, lest a fault be one of a single number, as in a division by zero.
func (in *inspection) explainDeclared() []selector.Explanation {
	first, second := make([]selector.Value, len(in.inputs)), make([]selector.Value, len(in.inputs))
	for name, input := range in.inputs {
		if example := in.declaration(name).Example; in.property(name).Set == 0 && !input.Fallback {
			first[name], second[name] = example.AsField(), example.AsField()
			if number, isNumber := example.Number(); isNumber && number == 0 {
				second[name] = selector.Long(int64(7 + name)).AsField()
			}
		}
	}
	return []selector.Explanation{in.selector.Explain(first, nil), in.selector.Explain(second, nil)}
}

// declaredType words the type of a schema's example, of which only an enum's is a string.
func declaredType(id selector.Identifier) string {
	switch {
	case id.Type == "string":
		return "an enum, with symbols such as " + id.Value
	case id.Type == "object":
		return "an object"
	case id.Type == "boolean":
		return "a boolean"
	case strings.HasSuffix(id.Value, "Z"):
		return "a time"
	}
	return "a number"
}

// unitHint scales the side that is no time: a name that holds numbers, or else the selector's own number.
func (in *inspection) unitHint(part anatomy.Part) string {
	for _, name := range part.Names {
		if p := in.property(name); p.Set > 0 && fieldPath(in.inputs[name]) != "" && !in.isHeader(name) && in.holdsNumbers(name) {
			scale := " * 1000"
			switch number, _ := selector.Text(strings.Trim(p.Values[0], "'")).Number(); {
			case number > 1e17:
				scale = " / 1000000"
			case number > 1e14:
				scale = " / 1000"
			case number > 1e11: // it is in milliseconds
				continue
			}
			return "bring both sides to milliseconds, as in " + shortened(p.Name, 100) + scale
		}
	}
	return "give the number in milliseconds, as in 1790000000000, or write a quoted time such as '2026-01-31T08:00:00Z'"
}

func (in *inspection) undecidedHint(part anatomy.Part, reason string) string {
	if strings.Contains(reason, "another unit") {
		return in.unitHint(part)
	}
	for _, h := range [][2]string{
		{"symbol of the enum", "compare with the value that the producer writes, as in state = 2"},
		{"as an enum", "compare with a symbol, in quotes"},
		{"as a time", "compare with a quoted time such as '2026-01-31T08:00:00Z', or with milliseconds"},
		{" object", "name one of its fields, as in customer.id"},
	} {
		if strings.Contains(reason, h[0]) {
			return h[1]
		}
	}
	return "compare it with a value of its own type"
}
