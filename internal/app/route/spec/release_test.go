package spec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTheFirstReleasesFileLoadsWhole(t *testing.T) {
	file, err := Load("testdata/first-release.yaml", own)
	if err != nil {
		t.Fatal(err)
	}
	got := file.Warnings
	for _, route := range file.Routes {
		got = append(got, outline(route)...)
	}
	want := []string{
		"route sensors from persistent://acme/plant/readings as router, dead letters to persistent://acme/plant/failed",
		"earliest true, shares keys true, batches keys true, 3 attempts 1s to 1m0s apart",
		"rule 1 when temp IS NULL, drop true",
		"rule 2 when <nil>, drop false",
		"annotate fahrenheit: temp * 1.8 + 32",
		"annotate level: 'high'",
		"annotate raw: NULL",
		"rule 3 when fahrenheit > 185, drop false",
		"forward persistent://public/default/hot to local pulsar <nil>",
		"forward persistent://acme/plant/hot to local pulsar <nil>",
		"forward persistent://acme/copies/hot to remote pulsar pulsar+ssl://remote.example:6651 token=file:testdata/token testdata/ca.pem testdata/cert.pem testdata/key.pem",
		"forward <nil> to hook http https://hook.example/sites/${site} X-Key=${{key}} X-Secret=env:HOOK_SECRET token=env:HOOK_TOKEN testdata/ca.pem",
		"forward <nil> to hidden http <nil> address=env:HIDDEN_URL router password=file:testdata/password",
		"forward alarms/${site} to plant mqtt mqtts://plant.example:8883 router password=env:PLANT_PASSWORD testdata/ca.pem",
		"alert Overheating site=${site}, summary Sensor ${{key}} reads ${fahrenheit} F, every 5m0s to oncall alertmanager https://oncall.example X-Scope=plant token=file:testdata/token testdata/ca.pem",
		"unmatched when <nil>, drop false",
		"annotate seen: TRUE",
		"forward persistent://public/default/normal to local pulsar <nil>",
		"alert Unmatched, summary <nil>, every 1m0s to standby alertmanager http://standby.example:9093 router password=file:testdata/password",
		"route orders from persistent://public/default/orders as orders, dead letters to persistent://public/default/orders-orders-DLQ",
		"earliest false, shares keys false, batches keys false, 8 attempts 250ms to 10s apart",
		"rule 1 when total > 100, drop false",
		"alert Large, summary <nil>, every 1m0s to nobody",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// outline spells all that a route has taken from its file.
func outline(r *Route) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	add("route %s from %s as %s, dead letters to %s", r.Name, r.From, r.Subscription, r.DeadLetters.Topic)
	add("earliest %t, shares keys %t, batches keys %t, %d attempts %s to %s apart", r.Earliest, r.ByKey, r.BatchByKey, r.Retry.Attempts, r.Retry.First, r.Retry.Longest)
	for _, rule := range r.AllRules() {
		add("%s when %v, drop %t", rule.Label, rule.When, rule.Drop)
		for _, a := range rule.Annotate {
			add("annotate %s: %s", a.Name, a.Value)
		}
		for _, f := range rule.Forward {
			add("forward %v to %s", f.Topic, outlineTarget(f.To))
		}
		if a := rule.Alert; a != nil {
			add("alert %s%s, summary %v, every %s to %s", a.Name, outlineFields(a.Labels), a.Summary, a.Every, outlineTarget(a.To))
		}
	}
	return lines
}

func outlineTarget(t *Target) string {
	if t == nil {
		return "nobody"
	}
	return strings.Join(strings.Fields(fmt.Sprintln(t.Name, t.Kind, t.Address, outlineSecret("address", t.SecretAddress), outlineFields(t.Headers),
		t.Username, outlineSecret("password", t.Password), outlineSecret("token", t.Token), t.TLS.TrustFile, t.TLS.CertFile, t.TLS.KeyFile)), " ")
}

func outlineFields(fields []Field) (text string) {
	for _, f := range fields {
		if f.Secret.IsSet() {
			text += " " + outlineSecret(f.Name, f.Secret)
		} else {
			text += fmt.Sprintf(" %s=%s", f.Name, f.Value)
		}
	}
	return text
}

func outlineSecret(name string, s Secret) string {
	switch {
	case s.File != "":
		return name + "=file:" + s.File
	case s.Env != "":
		return name + "=env:" + s.Env
	}
	return ""
}
