package operator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/near"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
)

// findValues finds the tests for a value that the schema rules out.
func (in *inspection) findValues() {
	for _, test := range in.anatomy.Tests {
		switch {
		case in.seen.properties[in.inputs[test.Name].Property]: // which the schema does not bind
		case test.Strings == nil:
			in.examineNull(test)
		default:
			in.examineSymbols(test)
		}
	}
}

func (in *inspection) examineSymbols(test anatomy.Test) {
	declared, seen := in.declaration(test.Name), in.property(test.Name).strings
	isSymbol := func(text string) bool { return slices.Contains(declared.Symbols, text) }
	at := slices.IndexFunc(test.Strings, func(text string) bool { return !isSymbol(text) && !seen[text] })
	if len(declared.Symbols) == 0 || at < 0 {
		return
	}
	isCertain := !declared.IsJSONEnum || len(seen) > 0
	for text := range seen {
		isCertain = isCertain && isSymbol(text)
	}
	hint := "write one of those"
	if found := in.nearValue(test.Strings[at], declared.Symbols); found != "" {
		hint = "write " + asString(found)
	}
	if !isCertain && declared.IsJSONEnum {
		hint += ", unless this is the value that Python's client writes for one"
	}
	in.add(unknownValue, isCertain, test.Place, fmt.Sprintf("%s is no symbol of the enum %s, which has %s",
		asString(test.Strings[at]), shortened(in.inputs[test.Name].Name, 100), shortened(strings.Join(declared.Symbols, ", "), 300)), hint)
}

func (in *inspection) examineNull(test anatomy.Test) {
	unset, p := in.declaration(test.Name).Unset, in.property(test.Name)
	if unset.IsAbsent() {
		return
	}
	value := strings.ToUpper(fmt.Sprint(unset.Any()))
	if text, isString := unset.Chars(); isString {
		value = asString(text)
	}
	// Another test may take the default, as in coupon IS NULL OR coupon = ''.
	isAlone := !slices.ContainsFunc(in.anatomy.Clauses, func(part anatomy.Part) bool {
		return slices.Contains(part.Names, test.Name) && !strings.Contains(part.Text(), test.Text())
	})
	name, operator := shortened(in.inputs[test.Name].Name, 100), " = "
	if test.Negated {
		operator = " <> "
	}
	if isAlone || !test.Negated {
		in.add(unknownValue, isAlone && !test.Negated && p.Set+p.Types[unavailable] == in.messages, test.Place,
			name+" is never NULL: under this Protobuf schema, it is "+value+" where it was not set", "write "+name+operator+value)
	}
}

// noteNoneSelected is for a selector that misses messages and selects none, where nothing graver explains that.
func (in *inspection) noteNoneSelected() {
	if len(in.Clauses) == 0 || in.Clauses[0].True > 0 || in.Clauses[0].Undecided == in.messages || slices.ContainsFunc(in.mistakes, func(s Mistake) bool { return s.Refuses }) {
		return
	}
	message := "it selects none of the " + counted(in.messages, "message", "messages") + " that it was tried on"
	for _, test := range in.anatomy.Tests {
		seen := in.property(test.Name).strings
		if test.Negated || slices.ContainsFunc(test.Strings, func(text string) bool { return seen[text] }) {
			continue
		}
		values := slices.Sorted(maps.Keys(seen))
		for _, text := range test.Strings {
			if found := in.nearValue(text, values); found != "" && !differInDigits(text, found) {
				message += fmt.Sprintf("; %s is never %s there, but it is %s", shortened(in.inputs[test.Name].Name, 100), asString(text), asString(found))
				in.add(noneSelected, false, test.Place, message, "write "+asString(found))
				return
			}
		}
	}
	in.add(noneSelected, false, in.anatomy.Clauses[0].Place, message, "unless matches are rare, see what each clause selects, with filterd try")
}

func (in *inspection) nearValue(text string, values []string) string {
	if in.searches++; in.searches > maxSearches {
		return ""
	}
	return near.Nearest(text, values)
}

func asString(text string) string {
	return "'" + strings.ReplaceAll(shortened(text, 100), "'", "''") + "'"
}
