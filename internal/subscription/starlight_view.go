package subscription

import "github.com/pulsar-filter/pulsar-filter/selector"

// Starlight's filter scans a message's properties in order, and stops once it has a value
// and its type. So of a repeated property the first may count, where a client shows the last.

// starlightBinding says what a property is to the selectors of the Starlight dialect.
type starlightBinding struct {
	slot   int // -1 if none names it
	typeOf int // the number of the property whose companion it is, or -1
}

func bindStarlight(bindings map[int]binding, properties int) []starlightBinding {
	if len(bindings) == 0 {
		return nil
	}
	bound := make([]starlightBinding, properties)
	for n := range bound {
		bound[n] = starlightBinding{-1, -1}
	}
	for n, b := range bindings {
		bound[n].slot, bound[b.companion].typeOf = b.slot, n
	}
	return bound
}

// scan is where the search for one property stands. A place is 1 + an index in the message's properties.
type scan struct {
	serial           uint64
	value, companion int
}

// unfinishedScan returns nil once the value and its type are both known.
func (v *view) unfinishedScan(number int) *scan {
	s := &v.scans[number]
	if s.serial != v.serial {
		*s = scan{serial: v.serial}
	}
	if s.value != 0 && s.companion != 0 {
		return nil
	}
	return s
}

func (v *view) loadStarlight() {
	properties, bindings := v.message.Properties, v.layout.starlight
	for at := range properties {
		number := properties[at].Number
		if bindings[number].slot >= 0 {
			if s := v.unfinishedScan(number); s != nil {
				s.value = at + 1
			}
		}
		if typed := bindings[number].typeOf; typed >= 0 {
			if s := v.unfinishedScan(typed); s != nil {
				s.companion = at + 1
			}
		}
	}
	for at := range properties {
		p := &properties[at]
		switch slot, s := bindings[p.Number].slot, &v.scans[p.Number]; {
		case slot < 0 || s.value != at+1:
		case s.companion != 0:
			v.row.Set(slot, v.typed(p, stringOf(properties[s.companion-1].Value)))
		default:
			v.row.Set(slot, selector.String(stringOf(p.Value)))
		}
	}
}

// scanFor makes the same search for a header's property, whose companion has the next place in
// numbers. typeName is the type that Starlight knows it to have, if any. It returns -1 for none.
func (v *view) scanFor(numbers []int, typeName string) (at int, foundType string) {
	hasType := typeName != ""
	if !v.stored && v.has(numbers[1]) { // a client has forgotten the order
		typeName, hasType = v.text(numbers[1]), true
	}
	at = -1
	for i := range v.message.Properties {
		switch p := &v.message.Properties[i]; p.Number {
		case numbers[0]:
			at = i
		case numbers[1]:
			typeName, hasType = stringOf(p.Value), true
		}
		if at >= 0 && hasType {
			break
		}
	}
	return at, typeName
}
