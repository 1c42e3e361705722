package spec

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

var kinds = map[Kind]struct{ keys, schemes []string }{
	Pulsar:       {[]string{"token", "tls"}, []string{"pulsar", "pulsar+ssl", "http", "https"}},
	HTTP:         {[]string{"headers", "token", "username", "password", "tls"}, []string{"http", "https"}},
	MQTT:         {[]string{"username", "password", "tls"}, []string{"mqtt", "mqtts"}},
	Alertmanager: {[]string{"headers", "token", "username", "password", "tls"}, []string{"http", "https"}},
}

func (r *reader) target(p yamlfile.Pair) {
	r.Trace.Reset()
	t := &Target{Name: r.name(p.Key, "a target's name")}
	if t.Name == Local.Name {
		r.Fail(p.Key.Line, "the name local stands for the cluster that the routes read")
		return
	}
	r.targets[t.Name] = nil // known, so that its uses are no further faults
	for i := 0; p.Value.Kind == yaml.MappingNode && i < len(p.Value.Content) && t.Kind == ""; i += 2 {
		if kind := Kind(p.Value.Content[i].Value); kinds[kind].schemes != nil {
			t.Kind = kind
		}
	}
	if t.Kind == "" {
		r.Fail(p.Key.Line, "the target %s needs its address under one of the keys pulsar, http, mqtt and alertmanager", t.Name)
		return
	}
	o := r.Object(p.Value, "a target with "+string(t.Kind), append([]string{string(t.Kind)}, kinds[t.Kind].keys...)...)
	switch n := o[string(t.Kind)]; {
	case t.Kind == Alertmanager:
		r.instances(t, n)
	case t.Kind == HTTP && n.Kind == yaml.MappingNode:
		t.SecretAddress = r.secret(n, "http")
	default:
		t.Address = r.address(t, n)
	}
	t.Username, t.Token, t.Password = r.Text(o["username"], "username"), r.secret(o["token"], "token"), r.secret(o["password"], "password")
	if o["token"] != nil && o["username"] != nil || o["password"] != nil && o["username"] == nil {
		r.Fail(p.Key.Line, "give a token, or a username with its password")
	}
	for _, header := range r.Pairs(o["headers"], "headers") {
		t.Headers = append(t.Headers, r.header(t, header))
	}
	files := r.Object(o["tls"], "tls", "trust", "cert", "key")
	t.TLS = access.TLS{TrustFile: r.file(files["trust"], "trust"), CertFile: r.file(files["cert"], "cert"), KeyFile: r.file(files["key"], "key")}
	if (files["cert"] == nil) != (files["key"] == nil) {
		r.Fail(o["tls"].Line, "cert and key go together")
	}
	if o["tls"] != nil && t.Address != nil && !isEncrypted(t.Address) && !slices.ContainsFunc(t.Instances, isEncrypted) {
		r.Fail(o["tls"].Line, "tls has no effect, since the address is not https://, mqtts:// or pulsar+ssl://")
	}
	t.fingerprint, r.targets[t.Name] = r.Trace.String(), t
}

var (
	encrypted  = regexp.MustCompile(`^(?i:https|mqtts|pulsar\+ssl):`)
	pastHost   = regexp.MustCompile(`^\w+://[^/?#]+[/?]`)
	joined     = regexp.MustCompile(`[,;\s]https?://`)
	variable   = regexp.MustCompile(`^([A-Z][A-Z\d_]+|env\.\w+)$`)
	headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
)

func isEncrypted(address *Template) bool { return encrypted.MatchString(address.texts[0]) }

func (r *reader) instances(t *Target, n *yaml.Node) {
	for _, item := range r.List(n, string(t.Kind)) {
		address := r.address(t, item)
		if address == nil {
			continue
		}
		if slices.ContainsFunc(t.Instances, func(other *Template) bool { return other.String() == address.String() }) {
			r.Fail(item.Line, "an instance is given twice")
		}
		t.Instances = append(t.Instances, address)
		t.Address = t.Instances[0]
	}
}

// address never quotes the text, which may hold a secret.
func (r *reader) address(t *Target, n *yaml.Node) *Template {
	address := r.template(n, string(t.Kind))
	if address == nil {
		return nil
	}
	r.warnOfVariables(n, address)
	schemes, text := kinds[t.Kind].schemes, strings.Join(address.texts, "x")
	switch parsed, err := url.Parse(text); {
	case t.Kind == Alertmanager && joined.MatchString(text):
		r.Fail(n.Line, "write several instances as a list: [http://a:9093, http://b:9093]")
	case !address.IsFixed() && (t.Kind != HTTP || !pastHost.MatchString(address.texts[0])):
		r.Fail(n.Line, "a message may fill in only the path and query of an HTTP endpoint")
	case err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme) || strings.Contains(parsed.String(), "#"):
		r.Fail(n.Line, "%s needs an address that starts with %s://, and has no #", t.Kind, strings.Join(schemes, ":// or "))
	case parsed.User != nil:
		r.Fail(n.Line, "keep credentials out of the address: use token, or username and password")
	case (t.Kind == MQTT || t.Kind == Pulsar) && strings.Trim(parsed.RequestURI(), "/") != "":
		r.Fail(n.Line, "the address ends with its port; the topic belongs to forward")
	}
	return address
}

func (r *reader) header(t *Target, p yamlfile.Pair) Field {
	f := Field{Name: http.CanonicalHeaderKey(p.Key.Value)}
	if !headerName.MatchString(f.Name) || slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding", "Connection"}, f.Name) {
		r.Fail(p.Key.Line, "%.60q is no header that can be set", p.Key.Value)
	}
	if slices.ContainsFunc(t.Headers, func(other Field) bool { return other.Name == f.Name }) {
		r.Fail(p.Key.Line, "the header %.60s is given twice", f.Name)
	}
	if p.Value.Kind == yaml.MappingNode || f.Name == "Authorization" {
		f.Secret = r.secret(p.Value, f.Name)
	} else if f.Value = r.template(p.Value, f.Name); f.Value == nil {
		return f
	} else if f.Value.hasControl() {
		r.Fail(p.Value.Line, "a header is one line of text")
	} else if t.Kind == Alertmanager && !f.Value.IsFixed() {
		r.Fail(p.Value.Line, "an Alertmanager's headers take nothing from a message; use the alert's labels")
	}
	if f.Value != nil {
		r.warnOfVariables(p.Value, f.Value)
	}
	return f
}

func (r *reader) warnOfVariables(n *yaml.Node, t *Template) {
	for _, value := range t.Values {
		if name := value.String(); variable.MatchString(name) {
			r.Warn(n.Line, "${%s} reads the message, not the environment: write the whole value as {env: NAME}, or ${`%[1]s`} for the property", name)
		}
	}
}

// targetNamed returns nil after a fault, here or in the target.
func (r *reader) targetNamed(n *yaml.Node) *Target {
	name := r.Text(n, "to")
	target, known := r.targets[name]
	if !known && name != "" {
		r.Fail(n.Line, "there is no target %.60q under targets", name)
	}
	if target != nil {
		r.Trace.WriteString(target.fingerprint)
	}
	return target
}
