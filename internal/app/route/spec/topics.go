package spec

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const persistent = "persistent://"

var (
	inNamespace = regexp.MustCompile(`^persistent://[-=:.\w]+/[-=:.\w]+/`)
	localName   = regexp.MustCompile(`^[-=:.@+~\pL\pN_]+$`)
)

// pulsarTopic gives the name in full, or nil after a fault.
func (r *reader) pulsarTopic(n *yaml.Node, what string) *Template {
	t := r.template(n, what)
	if t == nil {
		return nil
	}
	switch start := t.texts[0]; {
	case strings.HasPrefix(start, "non-"+persistent):
		r.Fail(n.Line, "%s is not persistent, so messages could be lost", what)
		return nil
	case !strings.Contains(start, "/"):
		t.texts[0] = persistent + "public/default/" + start
	case !strings.HasPrefix(start, persistent):
		t.texts[0] = persistent + start
	}
	namespace := inNamespace.FindString(t.texts[0])
	if name := strings.Join(t.texts, "x")[len(namespace):]; namespace == "" || !localName.MatchString(name) || strings.Trim(name, ".") == "" {
		r.Fail(n.Line, "%s is %.80q: write NAME, TENANT/NAMESPACE/NAME or persistent://TENANT/NAMESPACE/NAME, with any ${…} in NAME", what, n.Value)
		return nil
	}
	if !t.IsFixed() && IsReserved(strings.Join(t.texts, "x")[len(namespace):]) {
		r.Fail(n.Line, "%s would always name a partition or a system topic, which a name with ${…} may not", what)
		return nil
	}
	return t
}

// IsReserved reports whether Pulsar could take a topic's name, past its namespace, for a partition's or a system topic's.
func IsReserved(name string) bool {
	return strings.Contains(name, "-partition-") || strings.HasPrefix(name, "__") || strings.Contains(name, "__transaction_")
}

func (r *reader) fixedTopic(n *yaml.Node, what string) string {
	t := r.pulsarTopic(n, what)
	if t == nil {
		return ""
	}
	if !t.IsFixed() {
		r.Fail(n.Line, "%s cannot take anything from a message", what)
		return ""
	}
	return t.texts[0]
}

func (r *reader) mqttTopic(n *yaml.Node) *Template {
	t := r.template(n, "topic")
	if t != nil && (t.hasControl() || strings.ContainsAny(strings.Join(t.texts, ""), "+#") || strings.HasPrefix(t.texts[0], "$")) {
		r.Fail(n.Line, "an MQTT topic to publish to has no +, # or control character, and does not start with $")
		return nil
	}
	return t
}

// naming returns a test of whether a Pulsar topic's template can name a source, a partition of it, or the topic that it is a partition of.
func (t *Template) naming() func(source string) bool {
	texts := make([]string, len(t.texts))
	for i, text := range t.texts {
		if i == len(texts)-1 {
			text = jms.WithoutPartition(text)
		}
		texts[i] = regexp.QuoteMeta(text)
	}
	pattern := regexp.MustCompile("^" + strings.Join(texts, "[^/]+") + "$")
	return func(source string) bool { return pattern.MatchString(jms.WithoutPartition(source)) }
}
