package spec

import (
	"slices"
	"strings"
	"testing"
)

// withRule has the rule start on line 4.
func withRule(lines ...string) string {
	return "routes:\n- name: a\n  rules:\n  - " + strings.Join(lines, "\n    ") + "\n  from: t\n"
}

func TestWhatYAMLWouldTakeOutOfASelectorIsRefused(t *testing.T) {
	for when, want := range map[string]string{
		"! urgent":                        "starts with !",
		"! (a = 1)":                       "starts with !",
		"!urgent OR b":                    "starts with !",
		"!!urgent b":                      "starts with !",
		`! "a = 1"`:                       "starts with !",
		"! |\n      a = 1":                "starts with !",
		"&urgent b":                       "starts with &",
		"tag = 'a #1'":                    "starts a comment",
		`"a LIKE 'x\_%' ESCAPE '\\'"`:     `has \_`,
		`"path = 'C:\temp'"`:              `write \\t`,
		"/* a = 1 */":                     "holds no condition",
		"a = 1 -- note":                   "two minus signs",
		"null":                            "no value",
		"a = 1 /* b #2 */ AND c":          "comment",
		"|\n      /* a */\n      /* b */": "holds no condition",
	} {
		expectFaults(t, withRule("when: "+when, "forward: o"), "4: "+want)
	}
	for _, when := range []string{"*urgent", "'a' = b", "&& a", "`a` = 1", "a = 'b: c'"} {
		if _, err := Parse("r.yaml", []byte(withRule("when: "+when, "forward: o"))); err == nil || !strings.Contains(err.Error(), "not YAML") {
			t.Errorf("%s gives %v", when, err)
		}
	}
	expectFaults(t, withRule("when: &w ! a", "forward: o\n  - {when: *w, forward: p}"), "4: starts with !")
	for _, lineBreak := range []string{"\n", "\r\n", "\r"} {
		expectFaults(t, "\ufeff# é"+lineBreak+"routes: {rules: {forward: éü, when: ! a}, name: a, from: t}", "2: starts with !")
	}
	expectFaults(t, withRule("alert:", "  name: A", "  summary: Pump #2 is hot", "  labels:", "    a: order #${id}"), "6: starts a comment", "8: starts a comment")
}

func TestASelectorThatYAMLLeavesWholeIsKept(t *testing.T) {
	for when, want := range map[string]string{
		"a = 'x!' # it's a note":         "a = 'x!'",
		"a = '--' /* -- */":              "a = '--' /* -- */",
		"a /* it's */ #1":                "a /* it's */",
		`"tag = 'a #1'"`:                 "tag = 'a #1'",
		`'a = ''\t'''`:                   `a = '\t'`,
		`"a = '\\_\u00e9\"'\nOR b"`:      "a = '\\_é\"'\nOR b",
		"a = 1\n      OR b":              "a = 1 OR b",
		"&w a\n    alert: {name: *w}":    "a",
		"|-\n      a = '\\t #1'\n    #!": `a = '\t #1'`,
	} {
		if got := parse(t, withRule("when: "+when, "forward: o")).Routes[0].Rules[0].When.String(); got != want {
			t.Errorf("%s gives %s", when, got)
		}
	}
}

func TestAnAnnotationThatLooksLikeTextIsNotComputed(t *testing.T) {
	for value, want := range map[string]string{
		`"high"`:       `"'high'" for the text, or high for its value`,
		`'01234'`:      `"'01234'" for the text, or 1234 for the number`,
		`01234`:        `"'01234'" for the text, or 1234 for the number`,
		`'1.10'`:       `"'1.10'" for the text, or 1.10 for the number`,
		`"+4930"`:      `"'+4930'" for the text`,
		`2026-12-25`:   `"'2026-12-25'" for the text, or (2026 - 12 - 25) to compute it`,
		`"2026-12-25"`: `"'2026-12-25'" for the text`,
		`25/12/2026`:   `"'25/12/2026'" for the text`,
		`'eu-west'`:    "\"'eu-west'\" for the text, or \"`eu-west`\" for the value",
		`"N/A"`:        `"'N/A'" for the text, or (N / A)`,
		`'not found'`:  `"'not found'" for the text, or (NOT found)`,
		`! urgent`:     "starts with !",
		`! null`:       "starts with !",
		`!!str 5`:      "starts with !",
		``:             "is empty",
	} {
		expectFaults(t, withRule("annotate:", "  x: "+value, "forward: o"), "5: "+want)
	}
	for value, want := range map[string]string{
		`"'high'"`: "'high'", "high": "high", "0": "0", "0.5": "0.5", "-1": "-1", `"a - 1"`: "a - 1", `"(a)"`: "(a)", "\"`eu-west`\"": "`eu-west`", "null": "NULL", "~": "NULL",
	} {
		if got := parse(t, withRule("annotate:", "  x: "+value, "forward: o")).Routes[0].Rules[0].Annotate[0].Value.String(); got != want {
			t.Errorf("%s gives %s", value, got)
		}
	}
}

func TestNullNamesNothing(t *testing.T) {
	expectFaults(t, withRule("forward: [null, ~]", "alert: NULL")+"  deadLetters: null\n  subscription: null", "4: is null", "4: is ~", "5: no value", "7: no value", "8: no value")
	if got := parse(t, withRule(`forward: "null"`)).Routes[0].Rules[0].Forward[0].Topic.String(); got != "persistent://public/default/null" {
		t.Errorf("got %s", got)
	}
}

func TestNoMessageGetsPastADropThatIsAlwaysTrue(t *testing.T) {
	expectFaults(t, withRule("when: TRUE", "drop: true\n  - forward: o"), "6: no message gets here")
}

func TestATopicThatNoValueCouldMakeValidIsRefused(t *testing.T) {
	for _, topic := range []string{"o-${a}-partition-0", "o-partition-${a}", "__${a}", "${a}__transaction_pending_ack"} {
		expectFaults(t, withRule("forward: other/ns/"+topic), "4: always name a partition or a system topic")
	}
	parse(t, withRule("forward: [o-partition-0, 'o_${a}__b']"))
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	const hook = "forward: {to: h}"
	for text, want := range map[string][]string{
		withRule("when: order-id = 1", "forward: o"):                                {"4: warning: this is a subtraction"},
		withRule("annotate: {a: eu-west}", "forward: o-${order-id}"):                {"4: warning: this is a subtraction", "5: warning: this is a subtraction"},
		withRule("annotate: {__MSG_PROP_IS_REPL_MARKER: NULL}", "forward: o"):       {"4: warning: \"__MSG_PROP_IS_REPL_MARKER\" is Pulsar's own"},
		withRule("annotate: {a: 1}"):                                                {"2: warning: no rule forwards or alerts"},
		withRule("when: a", "drop: true"):                                           {"2: warning: no rule forwards or alerts"},
		withRule("when: a", "drop: true") + "  unmatched: drop":                     nil,
		withRule("when: a", "drop: true") + "  unmatched: {forward: o}":             nil,
		withRule("when: a - b > 1", "alert: A"):                                     nil,
		withRule(hook) + `targets: {h: {http: "http://h/?k=${API_KEY}"}}`:           {"6: warning: ${API_KEY} reads the message"},
		withRule(hook) + `targets: {h: {http: "http://h", headers: {K: "${KEY}"}}}`: {"6: warning: ${KEY} reads the message"},
		withRule(hook) + "targets: {h: {http: \"http://h/${site}/${`ID`}\"}}":       nil,
	} {
		if got := parse(t, text).Warnings; !slices.EqualFunc(got, want, func(got, want string) bool { return strings.HasPrefix(got, "r.yaml:"+want) }) {
			t.Errorf("%s\ngives %q", text, got)
		}
	}
}
