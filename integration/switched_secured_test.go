package integration

import (
	"net/http"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// The checks reach the broker only through secured: cluster.Admin and library speak no TLS.
func TestOnASecuredBroker(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	settingsChanged = false // until the test ends, since its checks make more scenes
	t.Cleanup(func() { settingsChanged = true })
	secured, err := cluster.RestartSecured(s.ctx, nil)
	s.check(err)

	t.Run("broker", func(t *testing.T) { checkTheBrokerIsSecured(t, secured) })
	t.Run("commands", func(t *testing.T) { checkTheCommandsOnASecuredBroker(t, secured) })
	t.Run("client", func(t *testing.T) { checkClientOnASecuredBroker(t, secured) })
	t.Run("dead letters", func(t *testing.T) { checkDeadLettersWithoutAdminRights(t, secured) })
	t.Run("route", func(t *testing.T) { checkARouteOnASecuredBroker(t, secured) })
	t.Run("OAuth 2", func(t *testing.T) { checkLoggingInWithOAuth2(t, secured) })
}

func checkTheBrokerIsSecured(t *testing.T, secured *harness.Secured) {
	s := newScene(t)
	for _, token := range []string{"", secured.ForgedToken, secured.UserToken} {
		caller, err := access.Settings{Token: token, TLS: access.TLS{TrustFile: secured.TrustFile}}.Admin(secured.Admin.URL)
		s.check(err)
		err = caller.Call(s.ctx, http.MethodGet, "/tenants", nil, nil)
		if !admin.HasStatus(err, http.StatusUnauthorized) && !admin.HasStatus(err, http.StatusForbidden) {
			t.Errorf("with token %q, listing the tenants gave %v", token, err)
		}
	}
	s.check(secured.Admin.Call(s.ctx, http.MethodGet, "/tenants", nil, nil))
}
