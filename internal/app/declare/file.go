package declare

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Entry is a declaration in a file.
type Entry struct {
	Declaration
	Place    string // FILE:LINE
	Force    bool   // store it even if it seems to have a mistake
	Position string // earliest or latest, if a subscription that is missing is to be created
}

// Parse reads a file of filters. Its error is [*yamlfile.Faults].
func Parse(path string, content []byte) (entries []Entry, err error) {
	r := reader{yamlfile.Reader{Path: path}}
	root := r.Document(content, "filters", "selector")
	if root == nil {
		return nil, r.Err()
	}
	list := r.Object(root, "the file", "filters!")["filters"]
	if list != nil && (list.Tag == "!!null" || list.Kind == yaml.SequenceNode && len(list.Content) == 0) {
		list = nil
	}
	for _, n := range r.List(list, "filters") {
		entries = append(entries, r.entry(n))
	}
	return entries, r.Err()
}

type reader struct{ yamlfile.Reader }

func (r *reader) entry(n *yaml.Node) Entry {
	o := r.Object(n, "a filter", "topic!", "subscription!", "selector!", "dialect", "plainNames", "countOnly", "exact", "dropEarly", "force", "position")
	e := Entry{Place: fmt.Sprintf("%s:%d", r.Path, n.Line), Position: r.word(o["position"], "position", "earliest", "latest")}
	e.Namespace, e.Topic = r.topic(o["topic"])
	e.Subscription = r.pattern(o["subscription"], "subscription", r.name(o["subscription"], "subscription"))
	if e.Position != "" && !e.Subscription.IsName() {
		r.Fail(o["position"].Line, "position creates the subscription, which takes its name and no pattern")
	}
	properties := map[string]string{
		jms.KeyFiltering: "true", jms.KeyDialect: r.word(o["dialect"], "dialect", "default", "starlight"),
	}
	if r.word(o["plainNames"], "plainNames", jms.PlainNamesAll, jms.PlainNamesProperties) == jms.PlainNamesProperties {
		properties[jms.KeyPlainNames] = jms.PlainNamesProperties
	}
	for name, key := range switches {
		if isOn := r.Switch(o[name], name); isOn != nil {
			properties[key] = strconv.FormatBool(*isOn)
		}
	}
	properties[jms.KeySelector] = r.selector(o["selector"], properties[jms.KeyDialect])
	force := r.Switch(o["force"], "force")
	e.Properties, e.Force = Declarable(properties), force != nil && *force
	return e
}

// switches has each one's property.
var switches = map[string]string{"countOnly": jms.KeyDryRun, "exact": jms.KeyExact, "dropEarly": jms.KeyDropEarly}

// word gives one of two in lower case, or "" if the node is absent.
func (r *reader) word(n *yaml.Node, what, one, other string) string {
	if r.Choice(n, what, one, other) {
		return other
	} else if n != nil {
		return one
	}
	return ""
}

func (r *reader) name(n *yaml.Node, what string) string {
	name := strings.TrimSpace(r.Text(n, what))
	if strings.Contains(name, ", ") {
		r.Fail(n.Line, "%s is %.60q; give each name a filter of its own, or write a pattern with *", what, name)
	}
	return name
}

var (
	namespaceName = regexp.MustCompile(`^[-=:.\w]+/[-=:.\w]+$`)
	expression    = regexp.MustCompile(`(^|[-_])\.[*+]|\[.+\]|\(.+\|.+\)|\\[.d]|^\^|\$$|\?`)
)

func (r *reader) topic(n *yaml.Node) (namespace string, name Pattern) {
	text := r.name(n, "topic")
	path := strings.TrimPrefix(strings.TrimPrefix(text, "persistent://"), "topic://")
	if path == text && !strings.Contains(path, "/") {
		path = "public/default/" + path
	}
	at := strings.LastIndexByte(path, '/')
	switch namespace = path[:max(0, at)]; {
	case text == "":
	case strings.HasPrefix(text, "non-persistent://"):
		r.Fail(n.Line, "%.100s stores no selector: only a persistent topic does", text)
	case strings.Contains(namespace, "*"):
		r.Fail(n.Line, "a * can stand only in the topic's own name, since a filter is kept in its namespace")
	case !namespaceName.MatchString(namespace) || at == len(path)-1:
		r.Fail(n.Line, "%.100q is not a topic: write NAME or TENANT/NAMESPACE/NAME, where NAME may have a *", text)
	case jms.Partition(path) >= 0 || strings.HasSuffix(path, "-partition-*"):
		r.Fail(n.Line, "%.100s names a partition; a filter holds for all of a topic's, so leave the ending out", text)
	}
	return namespace, r.pattern(n, "topic", path[at+1:])
}

// pattern refuses what Pulsar's own patterns look like, which here would silently match nothing.
func (r *reader) pattern(n *yaml.Node, what, text string) Pattern {
	if expression.MatchString(text) {
		r.Fail(n.Line, "%s is %.60q, which looks like a regular expression; write * for any characters, as in orders-*", what, text)
	}
	return Pattern(text)
}

// selector finds the faults that need no cluster. Unless a dialect is stated, either may turn out to apply.
func (r *reader) selector(n *yaml.Node, stated string) string {
	source := r.Code(n, "selector")
	_, inDefault := selector.Default.Compile(source)
	_, inStarlight := selector.Starlight.Compile(source)
	if stated == "starlight" && inStarlight != nil {
		r.FailIn(n, "selector", inStarlight)
	} else if inDefault != nil && (stated == "default" || inStarlight != nil) {
		r.FailIn(n, "selector", inDefault)
	}
	return strings.TrimSpace(source)
}

// Write gives a file that [Parse] reads.
func Write(w io.Writer, all []Declaration) error {
	var file strings.Builder
	if file.WriteString("filters:"); len(all) == 0 {
		file.WriteString(" []")
	}
	for _, d := range all {
		fmt.Fprintf(&file, "\n  - topic: %s", scalar(d.Namespace+"/"+string(d.Topic)))
		add := func(key, value string, spell func(string) string) {
			if value != "" {
				fmt.Fprintf(&file, "\n    %s: %s", key, spell(value))
			}
		}
		add("subscription", string(d.Subscription), scalar)
		add("selector", d.Properties[jms.KeySelector], scalar)
		add("dialect", d.Properties[jms.KeyDialect], scalar)
		add("plainNames", d.Properties[jms.KeyPlainNames], scalar)
		for _, name := range slices.Sorted(maps.Keys(switches)) {
			add(name, d.Properties[switches[name]], strings.ToLower)
		}
	}
	_, err := fmt.Fprintln(w, file.String())
	return err
}

// scalar spells an entry's value. The library's double quotes have escapes such as \t, which [Parse] takes for mistakes.
func scalar(text string) string {
	isHidden := func(r rune) bool { return r <= 0xffff && !strconv.IsPrint(r) }
	if lines := strings.Split(text, "\n"); !slices.ContainsFunc(lines, func(line string) bool { return strings.ContainsFunc(line, isHidden) }) {
		if len(lines) > 1 && text == strings.TrimSpace(text) {
			return "|-\n      " + strings.Join(lines, "\n      ")
		}
		if spelt, err := yaml.Marshal(text); len(lines) == 1 && err == nil && spelt[0] != '"' {
			return strings.TrimSuffix(string(spelt), "\n")
		}
	}
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case isHidden(r):
			fmt.Fprintf(&quoted, `\u%04x`, r)
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// CheckInFile fails if [Parse] would refuse what [Write] gives, or read another name in it.
func (d Declaration) CheckInFile() error {
	var file bytes.Buffer
	if err := Write(&file, []Declaration{d}); err != nil {
		return err
	}
	entries, err := Parse("entry", file.Bytes())
	if err == nil && Compare(entries[0].Declaration, d) != 0 {
		return errors.New("its name has blanks around it")
	}
	return err
}
