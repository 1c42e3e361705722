package harness

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

const (
	superuserRole = "operator"
	userRole      = "application"
)

// Secured is how to reach a broker that requires TLS and a token on both its ports.
type Secured struct {
	ServiceURL string
	Admin      admin.Client // as the superuser
	TrustFile  string       // the authority of the broker's certificate

	SuperuserToken string
	UserToken      string // may produce and consume in public/default, and nothing else
	StrangerToken  string // genuine, for a role that may do nothing
	ForgedToken    string // names the superuser, and is signed with another key
}

// RestartSecured starts the broker again with TLS, authentication and authorisation in place of its
// open ports. The cluster's own ServiceURL and Admin do not work until the next [Cluster.RestartBroker].
func (c *Cluster) RestartSecured(ctx context.Context, overrides map[string]string) (*Secured, error) {
	folder, err := os.MkdirTemp(c.folder, "tls-")
	if err != nil {
		return nil, err
	}
	files, err := testcert.Write(folder)
	if err != nil {
		return nil, err
	}
	key := rand.Text() + rand.Text() // HS256 wants 32 bytes or more
	s := &Secured{
		ServiceURL: fmt.Sprintf("pulsar+ssl://127.0.0.1:%d", c.ports[0]), TrustFile: files.CA,
		SuperuserToken: signToken(key, superuserRole), UserToken: signToken(key, userRole),
		StrangerToken: signToken(key, "stranger"), ForgedToken: signToken("not "+key, superuserRole),
	}
	superuser := access.Settings{Token: s.SuperuserToken, TLS: access.TLS{TrustFile: files.CA}}
	if s.Admin, err = superuser.Admin(fmt.Sprintf("https://127.0.0.1:%d", c.ports[1])); err != nil {
		return nil, err
	}

	defer func(open admin.Client) { c.Admin = open }(c.Admin)
	c.Admin = s.Admin // which the restart asks whether the broker is ready
	settings := map[string]string{
		"brokerServicePort": "", "brokerServicePortTls": strconv.Itoa(c.ports[0]),
		"webServicePort": "", "webServicePortTls": strconv.Itoa(c.ports[1]),
		"tlsCertificateFilePath": files.ServerCert, "tlsKeyFilePath": files.ServerKey, "tlsTrustCertsFilePath": files.CA,

		"authenticationEnabled": "true", "authorizationEnabled": "true", "superUserRoles": superuserRole,
		"authenticationProviders": "org.apache.pulsar.broker.authentication.AuthenticationProviderToken",
		"tokenSecretKey":          "data:;base64," + base64.StdEncoding.EncodeToString([]byte(key)),

		"brokerClientTlsEnabled": "true", "brokerClientTrustCertsFilePath": files.CA,
		"brokerClientAuthenticationPlugin":     "org.apache.pulsar.client.impl.auth.AuthenticationToken",
		"brokerClientAuthenticationParameters": "token:" + s.SuperuserToken,
	}
	maps.Copy(settings, overrides)
	if err := c.RestartBroker(ctx, settings); err != nil {
		return nil, err
	}
	return s, s.Admin.Call(ctx, http.MethodPost, "/namespaces/public/default/permissions/"+userRole, []string{"produce", "consume"}, nil)
}

// signToken makes a JSON Web Token.
func signToken(key, role string) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := encode([]byte(`{"alg":"HS256"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q}`, role))
	signature := hmac.New(sha256.New, []byte(key))
	signature.Write([]byte(claims))
	return claims + "." + encode(signature.Sum(nil))
}
