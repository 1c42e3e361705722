package target

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

func ruleOf(t *testing.T, target, rule string) *spec.Rule {
	t.Helper()
	file, err := spec.Parse("r.yaml", []byte("{targets: {t: {"+target+"}}, routes: {name: r, from: other/ns/in, rules: {"+rule+"}}}"))
	if err != nil {
		t.Fatal(err)
	}
	return file.Routes[0].Rules[0]
}

func TestTextStaysText(t *testing.T) {
	const refusal = ""
	toPulsar := ruleOf(t, `pulsar: "pulsar://host"`, `forward: {to: t, topic: "${v}"}`).Forward[0]
	toMQTT := ruleOf(t, `mqtt: "mqtt://host"`, `forward: {to: t, topic: "${v}/x"}`).Forward[0]
	toHTTP := ruleOf(t, `http: "http://host/${v}/x"`, `forward: {to: t}`).Forward[0]
	for text, want := range map[string][3]string{
		"a/b #1":                     {"a=2Fb=20=231", "a%2Fb %231", "a%2Fb%20%231"},
		"$SYS+=%41?&":                {"=24SYS=2B=3D=2541=3F=26", "%24SYS%2B=%2541?&", "%24SYS%2B%3D%2541%3F%26"},
		"é\x00\xff\r\n":              {"=C3=A9=00=FF=0D=0A", "é%00%FF%0D%0A", "%C3%A9%00%FF%0D%0A"},
		"\uffff\u0085":               {"=EF=BF=BF=C2=85", "%EF%BF%BF%C2%85", "%EF%BF%BF%C2%85"},
		"__compaction":               {refusal, "__compaction", "__compaction"},
		"s__transaction_pending_ack": {refusal, "s__transaction_pending_ack", "s__transaction_pending_ack"},
		"t-partition-1":              {refusal, "t-partition-1", "t-partition-1"},
		"..":                         {}, ".": {}, "": {}, strings.Repeat("x", maxURLBytes): {},
	} {
		for i, forward := range []*spec.Forward{toPulsar, toMQTT, toHTTP} {
			got, err := Address(forward.To.Kind, forward.Address(), []string{text})
			if (err != nil) != (want[i] == refusal) || err == nil && got != strings.Replace(forward.Address().String(), "${v}", want[i], 1) {
				t.Errorf("%.20q for %s: got %q, %v", text, forward.To.Kind, got, err)
			}
		}
	}
}

type bareMessage struct{}

func (bareMessage) Topic() string                 { return "t" }
func (bareMessage) Key() string                   { return "" }
func (bareMessage) OrderingKey() string           { return "" }
func (bareMessage) EventTime() time.Time          { return time.Time{} }
func (bareMessage) ID() pulsar.MessageID          { return pulsar.NewMessageID(1, 2, -1, -1) }
func (bareMessage) Properties() map[string]string { return nil }

func TestNoPropertyPassesForTheEnvelopeOnMQTT(t *testing.T) {
	properties := map[string]string{"Pulsar-Other": "x"}
	for _, name := range []string{"Topic", "Message-Id", "Key", "Ordering-Key", "Event-Time"} {
		properties["Pulsar-"+name] = "x"
	}
	publication, _ := publicationOf(&Parcel{Message: bareMessage{}, Properties: properties})
	const want = "[{Pulsar-Topic t} {Pulsar-Message-Id 1:2:-1} {%50ulsar-Event-Time x} {%50ulsar-Key x} {%50ulsar-Message-Id x} " +
		"{%50ulsar-Ordering-Key x} {Pulsar-Other x} {%50ulsar-Topic x}]"
	if got := fmt.Sprint(publication.Properties.User); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnEndpointOverTLS(t *testing.T) {
	status := http.StatusOK
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "hunter2" || r.Header.Get("X-Key") != "hunter2" || r.URL.Path != "/hunter2" {
			t.Errorf("got %s %v", r.URL, r.Header)
		}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "hunter2", status)
	}))
	defer server.Close()
	trust := filepath.Join(t.TempDir(), "trust.pem")
	if err := os.WriteFile(trust, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SECRET", "hunter2")
	t.Setenv("HOOK", server.URL+"/hunter2")
	send := func(more string) error {
		to := ruleOf(t, "http: {env: HOOK}, username: me, password: {env: SECRET}, headers: {X-Key: {env: SECRET}}"+more, "forward: {to: t}").Forward[0].To
		sender, err := Open(to, Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer sender.Close()
		if _, err = sender.Send(t.Context(), []*Parcel{{Message: bareMessage{}}}); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v has a secret", err)
		}
		return err
	}
	trusting := ", tls: {trust: " + trust + "}"
	if err := send(trusting); err != nil {
		t.Error(err)
	}
	if err := send(""); err == nil {
		t.Error("an unknown authority was trusted")
	}
	for _, status = range []int{http.StatusTemporaryRedirect, http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusUnprocessableEntity} {
		if err := send(trusting); err == nil || errors.Is(err, ErrUnreachable) || errors.Is(err, ErrRefused) != (status == http.StatusUnprocessableEntity) {
			t.Errorf("%d gives %v", status, err)
		}
	}
	server.Close()
	if err := send(trusting); !errors.Is(err, ErrUnreachable) {
		t.Errorf("with the server gone: %v", err)
	}
}

func TestAnAlertIsPassedOverOnlyForOneThatWasAcceptedOfLate(t *testing.T) {
	var posts, status atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		posts.Add(1)
		w.WriteHeader(int(status.Load()))
	}))
	defer server.Close()
	alert := ruleOf(t, fmt.Sprintf("alertmanager: %q", server.URL), "alert: {name: A, to: t, every: 1h}").Alert
	sender, err := Open(alert.To, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()
	for i, step := range []struct {
		label               string
		every               time.Duration
		status, posts, sent int64
	}{{"a", time.Hour, 503, 1, 0}, {"a", time.Hour, 200, 2, 2}, {"a", time.Hour, 503, 2, 2}, {"b", time.Hour, 200, 3, 2}, {"a", 1, 200, 4, 2}} {
		status.Store(step.status)
		alert.Every = step.every
		p := &Parcel{Message: bareMessage{}, Notice: &Notice{Alert: alert, Labels: map[string]string{"l": step.label}}}
		if sent, err := sender.Send(t.Context(), []*Parcel{p, p}); int64(sent) != step.sent || posts.Load() != step.posts {
			t.Errorf("step %d: %d sent, in %d posts: %v", i, sent, posts.Load(), err)
		}
	}
}
