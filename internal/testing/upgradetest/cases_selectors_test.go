package upgradetest

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 174))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// template is a selector in which each name that a message supplies stands in «», or in ‹› if INLIST searches it.
type template struct {
	text      string
	isJMS     bool // it has only what the JMS specification has
	starlight bool
}

var marked = regexp.MustCompile(`«[^»]*»|‹[^›]*›`)

var unmark = strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace

// subject is a name, and the literals that suit it.
type subject struct {
	name             string
	numbers, strings []string
}

func words(text string) []string { return strings.Split(text, "|") }

var (
	someTimes  = words("'2026-09-01T08:00:00Z'|'2026-09-01T10:00:00+02:00'|'2026-09-01'|'2026-09-01T00:00:00Z'|'1788249600000'")
	someMillis = words("1788249600000|1788249600|1788249700000|1788220800000|1700000000000|20697|3650|0")

	plainSubjects = []subject{
		{"region", words("7"), words("'eu'|'us'|'EU'|''")},
		{"total", words("100|250|250.5|7|-1|0|1e3|250.5f"), words("'250'|'250.50'|'7'|'n/a'")},
		{"qty", words("2|4|9|4.5|0x09|9L"), words("'9'|'09'")},
		{"rush", words("1"), words("'true'|'False'")},
		{"created", someMillis, someTimes},
		{"day", someMillis, someTimes},
		{"amount", words("19.9|20|5"), words("'19.90'|'19.9'|'5'")},
		{"state", words("2|1"), words("'PAID'|'NEW'|'paid'")},
		{"id", words("9007199254740993|9007199254740992|9007199254740992.0|7"), words("'9007199254740993'")},
		{"tags", words("7"), words("'red'|'new'|'[...]'")},
		{"sizes", words("1|2|9"), words("'2'|'[...]'")},
		{"customer", words("1"), words("'{...}'|'gold'")},
		{"coupon", words("7"), words("'X1'|''")},
		{"regoin", words("7"), words("'eu'")},
		{"value", words("7"), words("'eu'|'7'")},
	}
	pathSubjects = []subject{
		{"customer.tier", words("1"), words("'gold'|'basic'")},
		{"customer.age", words("18|40"), words("'40'")},
		{"items.sku", words("7"), words("'A'|'B'")},
		{"items.price", words("5|1000|1500"), words("'5'")},
		{"items[0].sku", words("7"), words("'A'|'B'")},
		{"items[1].price", words("5|1000"), words("'5'")},
		{"tags[0]", words("7"), words("'red'|'new'")},
		{"$.total", words("100|250"), words("'250'")},
		{"`order-id`", words("7"), words("'7'|'A'")},
	}
	headers = []subject{
		{"JMSPriority", words("4|7"), words("'4'")},
		{"JMSTimestamp", someMillis, someTimes},
		{"JMSType", words("7"), words("'order'|'2026-09-01'|'2026-09-01T00:00:00Z'")},
		{"JMSCorrelationID", words("7"), words("'c-1'")},
		{"JMSDeliveryMode", words("2"), words("'PERSISTENT'")},
	}
	anyLiteral = words("0|7|250|'eu'|'7'|'true'|TRUE|FALSE|'2026-09-01'")
	patterns   = words("'e%'|'%'|'_'|'2%'|'[%'|'{%'|'%e%'|'2026-09%'|'r_d'|'19.90'|'P%'|'e!_' ESCAPE '!'")
	constants  = words("2|2|4|1000|86400|0|2.0|3600000|(60 * 1000)|(30 * 86400000)")
)

// writer writes one selector.
type writer struct {
	dice
	isJMS bool
}

func (w writer) subject() subject {
	s := pick(w.dice, plainSubjects...)
	switch n := w.IntN(20); {
	case n == 0:
		return pick(w.dice, headers...)
	case w.isJMS:
	case n == 1:
		return pick(w.dice, subject{"«{key}»", words("7"), words("'eu'|'2026-09-01T00:00:00Z'")}, subject{"{eventTime}", someMillis, nil},
			subject{"«__MSG_PROP_X»", words("7"), words("'7'")})
	case n < 6:
		s = pick(w.dice, pathSubjects...)
	case n < 11:
		if w.oneIn(3) {
			s = pick(w.dice, pathSubjects...)
		}
		path := strings.Trim(s.name, "`")
		if w.oneIn(20) {
			path = "/" + strings.ReplaceAll(path, ".", "/")
		}
		s.name = "EXTENSION(" + pick(w.dice, "'json'", "'json'", "'xml'", "'csv'", "format", "format") + ", '" + path + "')"
	}
	s.name = "«" + s.name + "»"
	return s
}

func (w writer) literal(s subject) string {
	switch {
	case w.oneIn(8):
		return pick(w.dice, anyLiteral...)
	case strings.Contains(s.name, "rush") && w.oneIn(2):
		return pick(w.dice, "TRUE", "FALSE")
	case len(s.strings) > 0 && (len(s.numbers) == 1 || w.oneIn(2)):
		return pick(w.dice, s.strings...)
	}
	return pick(w.dice, s.numbers...)
}

func (w writer) list(s subject) string {
	var members []string
	for range 1 + w.IntN(5) {
		if len(s.strings) == 0 || !w.isJMS && w.oneIn(3) {
			members = append(members, pick(w.dice, s.numbers...))
		} else {
			members = append(members, pick(w.dice, s.strings...))
		}
	}
	return strings.Join(members, ", ")
}

func (w writer) clause() string {
	s := w.subject()
	number := func() string { return pick(w.dice, s.numbers...) }
	not, equality, relation := pick(w.dice, "", "NOT "), pick(w.dice, " = ", " = ", " <> "), pick(w.dice, " = ", " <> ", " < ", " <= ", " > ", " >= ")
	const ofJMS, all = 16, 26
	forms := all
	if w.isJMS {
		forms = ofJMS
	}
	switch w.IntN(forms) {
	case 0, 1, 2, 3:
		return s.name + equality + w.literal(s)
	case 4, 5:
		return s.name + relation + number()
	case 6:
		return s.name + " " + not + "BETWEEN " + number() + " AND " + number()
	case 7, 8:
		return s.name + " " + not + "IN (" + w.list(s) + ")"
	case 9:
		return s.name + " " + not + "LIKE " + pick(w.dice, patterns...)
	case 10:
		return s.name + " IS " + not + "NULL"
	case 11:
		return s.name + relation + w.subject().name
	case 12, 13:
		return pick(w.dice, "", "", "-") + s.name + pick(w.dice, " + ", " - ", " * ", " / ", " / ") + pick(w.dice, constants...) + relation + number()
	case 14:
		return pick(w.dice, "«rush»", s.name, number()+relation+s.name, "«created»"+relation+"«day»", "«qty» * «total»"+relation+"500")
	case 15:
		return s.name + relation + pick(w.dice, "30 * 86400000", "«qty» * 1000000 * 1000", "2026 - 10 - 15", "2026-10-15", "9/1/2026")
	case 16:
		return pick(w.dice, "{time} - "+s.name+relation+pick(w.dice, constants...), s.name+relation+"{time} - "+pick(w.dice, constants...), s.name+relation+"{publishTime}")
	case 17:
		return "REGEX(" + pick(w.dice, `'^e'`, `'\d'`, `'red'`, `'\.'`, `'90$'`, `'^\['`) + ", " + s.name + ")"
	case 18, 19:
		return "INLIST(" + strings.NewReplacer("«", "‹", "»", "›").Replace(s.name) + ", " + w.literal(s) + ")"
	case 20:
		return pick(w.dice, "INLIST(SPLIT("+s.name+", ','), "+w.literal(s)+")", "INLIST(MAKELIST("+w.list(s)+"), "+s.name+")", "INLIST(‹tags›, "+s.name+")")
	case 21:
		return "REPLACE(" + s.name + ", " + pick(w.dice, "'e'", "'0'") + ", '')" + equality + pick(w.dice, "'u'", "'25'", "'[...]'", "'rd'")
	case 22:
		return s.name + " % " + pick(w.dice, "2", "1000") + pick(w.dice, " = 0", " != 0", " = 1")
	case 23:
		return "(" + w.clause() + ")" + pick(w.dice, " = TRUE", " = FALSE", " IS NULL", " IS NOT NULL", " = «rush»")
	case 24:
		return s.name + " + 1 IS " + not + "NULL"
	}
	return s.name + " != " + w.literal(s)
}

func (w writer) condition(depth int) string {
	switch n := w.IntN(8); {
	case n < 2 && depth < 3:
		return "NOT (" + w.condition(depth+1) + ")"
	case n < 4 && depth < 2:
		return "(" + w.condition(depth+1) + pick(w.dice, " AND ", " OR ") + w.condition(depth+1) + ")"
	}
	return w.clause()
}

// templates has a few that bbde174 refused.
func templates(d dice, count int) []template {
	all := make([]template, count)
	for i := range all {
		w := writer{d, d.oneIn(4)}
		all[i] = template{w.condition(0), w.isJMS, w.isJMS && d.oneIn(4)}
		if !w.isJMS && d.oneIn(40) {
			all[i].text = "convert_string_expressions:" + all[i].text
		}
	}
	return all
}
