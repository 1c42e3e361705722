package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// issuer serves OAuth 2's discovery and client credentials on loopback, and gives its address.
func (s *scene) issuer(token string) string {
	paths := http.NewServeMux()
	server := httptest.NewServer(paths)
	s.Cleanup(server.Close)
	paths.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"token_endpoint": %q}`, server.URL+"/token")
	})
	paths.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("grant_type") != "client_credentials" || r.FormValue("client_secret") != "right" || r.FormValue("audience") != "pulsar" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, token)
	})
	return server.URL
}

func checkLoggingInWithOAuth2(t *testing.T, secured *harness.Secured) {
	s := newScene(t)
	issuer := s.issuer(secured.UserToken)
	keyWith := func(secret string) string {
		return s.tokenFile(`{"client_id": "app", "client_secret": "` + secret + `"}`)
	}
	confWith := func(secret string) string {
		return fmt.Sprintf("webServiceUrl=%s\ntlsTrustCertsFilePath=%s\nauthPlugin=org.apache.pulsar.client.impl.auth.oauth2.AuthenticationOAuth2\n"+
			`authParams={"issuerUrl": %q, "audience": "pulsar", "privateKey": "file://%s"}`, secured.Admin.URL, secured.TrustFile, issuer, keyWith(secret))
	}
	configWith := func(secret string) client.Config {
		return client.Config{
			ServiceURL: secured.ServiceURL, AdminURL: secured.Admin.URL, TLS: client.TLS{TrustFile: secured.TrustFile}, OperationTimeout: time.Hour,
			OAuth2: client.OAuth2{IssuerURL: issuer, Audience: "pulsar", KeyFile: keyWith(secret)},
		}
	}
	session, queue := s.sessionOf(configWith("right")), client.Queue(s.topic)
	consumer := s.consume(session, queue, client.SubscriptionSelector(inEU))
	s.sendRegions(session, queue, 1, []props{us, eu})
	s.same(s.take(consumer, 1), []int{1})
	s.says(s.filterdWith(confWith("right"), 0, "status", s.topic), "jms-queue ok 50.0%")
	s.same(s.numbersIn(s.filterdWith(confWith("right"), 0, "grep", s.topic, inEU).stdout), []int{1})

	s.says(s.filterdWith(confWith("wrong"), 1, "status", s.topic), "invalid_client", "--auth-params")
	_, err := client.Connect(configWith("wrong"))
	s.failsWith(err, "Config.OAuth2")
}
