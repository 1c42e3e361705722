package access

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const goodKey = `{"client_id": "app", "client_secret": "SECRET"}`

// issuer gives tokens that spell their number, audience and scope.
func issuer(lifeSeconds int) http.Handler {
	var logins atomic.Int64
	return issuerWith(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("grant_type") != "client_credentials" || r.FormValue("client_id") != "app" || r.FormValue("client_secret") != "SECRET" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token": "%d/%s/%s", "expires_in": %d}`, logins.Add(1), r.FormValue("audience"), r.FormValue("scope"), lifeSeconds)
	})
}

func issuerWith(token http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("Content-Type", "application/json"); {
		case r.URL.Path == "/token":
			token(w, r)
		case r.TLS != nil:
			fmt.Fprintf(w, `{"token_endpoint": "https://%s/token"}`, r.Host)
		default:
			fmt.Fprintf(w, `{"token_endpoint": "http://%s/token"}`, r.Host)
		}
	})
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func keyFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "the key.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOAuth2TakesAKeyInEachOfJavasForms(t *testing.T) {
	broker, path := serve(t, http.HandlerFunc(echoToken)), keyFile(t, goodKey)
	for _, key := range []string{
		path, "file:" + path, "file://" + strings.ReplaceAll(path, " ", "%20"),
		"data:application/json;base64," + base64.StdEncoding.EncodeToString([]byte(goodKey)),
	} {
		o := OAuth2{KeyFile: key, IssuerURL: serve(t, issuer(3600)), Audience: "urn:a", Scope: " x  y"}
		if got := call(t, Settings{OAuth2: o}, broker); got != "Bearer 1/urn:a/x y" {
			t.Errorf("%s: got %s", key, got)
		}
	}
}

func TestATokenIsKeptUntilItIsAboutToExpire(t *testing.T) {
	broker := serve(t, http.HandlerFunc(echoToken))
	for lifeSeconds, want := range map[int]string{3600: "Bearer 1//", 1: "Bearer 3//"} {
		key := fmt.Sprintf(`{"issuer_url": %q, %s`, serve(t, issuer(lifeSeconds)), goodKey[1:])
		client, err := Settings{OAuth2: OAuth2{KeyFile: keyFile(t, key)}}.Admin(broker)
		var got string
		for i := 0; i < 3 && err == nil; i++ {
			err = client.Call(t.Context(), http.MethodGet, "/x", nil, &got)
		}
		if err != nil || got != want {
			t.Errorf("with a life of %d s, the third call has %q, %v", lifeSeconds, got, err)
		}
	}
}

func TestTheIssuerMustBeTrusted(t *testing.T) {
	broker := serve(t, http.HandlerFunc(echoToken))
	address, authority := serveTLS(t, issuer(3600))
	for trustFile, want := range map[string]string{"": "certificate", authority: "Bearer 1"} {
		if got := call(t, Settings{OAuth2: OAuth2{KeyFile: keyFile(t, goodKey), IssuerURL: address, TrustFile: trustFile}}, broker); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFailedLoginReachesNoBroker(t *testing.T) {
	broker := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the broker is called") }))
	replying := func(text string) http.Handler {
		return issuerWith(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
	}
	for name, handler := range map[string]http.Handler{
		"a refusal": issuer(3600), "no issuer": http.NotFoundHandler(), "a web page": replying("<html>"), "no token": replying(`{"expires_in": 3600}`),
	} {
		client, err := Settings{OAuth2: OAuth2{KeyFile: keyFile(t, strings.Replace(goodKey, "app", "other", 1)), IssuerURL: serve(t, handler)}}.Admin(broker)
		if err == nil {
			err = client.Call(t.Context(), http.MethodGet, "/x", nil, nil)
		}
		if !errors.Is(err, ErrLogin) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBadOAuth2SettingsAreRefusedBeforeAnyCall(t *testing.T) {
	address := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a server is called") }))
	with := func(key string) Settings { return Settings{OAuth2: OAuth2{KeyFile: key, IssuerURL: address}} }
	for _, c := range []struct {
		settings Settings
		want     string
	}{
		{with("absent.json"), "absent.json"},
		{with(goodKey), "must be a file of JSON"},
		{with("data:SECRET"), "must be a file of JSON"},
		{with(keyFile(t, "SECRET")), "must be a file of JSON"},
		{with(keyFile(t, `{"client_secret": "SECRET"}`)), "client_id"},
		{Settings{OAuth2: OAuth2{KeyFile: keyFile(t, goodKey)}}, "issuer's URL"},
		{Settings{Token: "SECRET", OAuth2: with(keyFile(t, goodKey)).OAuth2}, "not both"},
	} {
		if got := call(t, c.settings, address); !strings.Contains(got, c.want) || strings.Contains(got, "SECRET") {
			t.Errorf("got %s, want %s and no secret", got, c.want)
		}
	}
}
