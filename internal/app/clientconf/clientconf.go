// Package clientconf finds a cluster's addresses and credentials where pulsar-admin
// and pulsarctl find them: in flags, client.conf, the environment, or a pulsarctl context.
package clientconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

// Values holds settings by their keys in client.conf. An empty value is not set.
type Values map[string]string

// The keys. The two for tokens are not Pulsar's, and are read from no client.conf.
const (
	AdminURL       = "webServiceUrl"
	ServiceURL     = "brokerServiceUrl"
	AuthPlugin     = "authPlugin"
	AuthParams     = "authParams"
	Token          = "token"
	TokenFile      = "tokenFile"
	TrustCerts     = "tlsTrustCertsFilePath"
	CertFile       = "tlsCertificateFilePath"
	KeyFile        = "tlsKeyFilePath"
	AllowInsecure  = "tlsAllowInsecureConnection"
	VerifyHostname = "tlsEnableHostnameVerification"

	useKeyStore = "useKeyStoreTls"
)

// DefaultAdminURL is that of a standalone broker.
const DefaultAdminURL = "http://localhost:8080"

// Settings says how to reach one cluster.
type Settings struct {
	AdminURL, ServiceURL          string
	Token, TokenFile              string
	OAuth2                        access.OAuth2
	TrustCerts, CertFile, KeyFile string
	AllowInsecure, VerifyHostname bool
}

// Credentials returns who is calling, and whom to trust.
func (s Settings) Credentials() access.Settings {
	return access.Settings{Token: s.Token, TokenFile: s.TokenFile, OAuth2: s.OAuth2, TLS: access.TLS{
		TrustFile: s.TrustCerts, CertFile: s.CertFile, KeyFile: s.KeyFile,
		AllowInsecure: s.AllowInsecure, SkipHostnameCheck: !s.VerifyHostname,
	}}
}

// Resolve lays the flags over what the environment names.
func Resolve(flags Values, getenv func(string) string) (Settings, error) {
	values, err := ambient(flags, getenv)
	if err != nil {
		return Settings{}, err
	}
	if flags[AdminURL] != "" { // the stored one may be another cluster's
		delete(values, ServiceURL)
	}
	if flags[AuthPlugin]+flags[Token]+flags[TokenFile] != "" {
		delete(values, Token)
		delete(values, TokenFile)
	}
	if flags[Token]+flags[TokenFile] != "" {
		delete(values, AuthPlugin)
		delete(values, AuthParams)
	}
	maps.Copy(values, flags)

	s := Settings{
		AdminURL: values[AdminURL], ServiceURL: values[ServiceURL], Token: values[Token], TokenFile: values[TokenFile],
		TrustCerts: values[TrustCerts], CertFile: values[CertFile], KeyFile: values[KeyFile],
	}
	var faults [5]error
	var keyStore bool
	s.AllowInsecure, faults[0] = values.isOn(AllowInsecure, false)
	s.VerifyHostname, faults[1] = values.isOn(VerifyHostname, true)
	if keyStore, faults[2] = values.isOn(useKeyStore, false); keyStore && s.TrustCerts == "" {
		faults[2] = errors.New("useKeyStoreTls is set, but filterd reads no Java key store: give a PEM file with --tls-trust-cert-path")
	}
	faults[3] = s.addresses()
	faults[4] = s.authenticate(values[AuthPlugin], values[AuthParams])
	return s, errors.Join(faults[:]...)
}

func (v Values) isOn(key string, fallback bool) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(strings.ToLower(v[key]), strconv.FormatBool(fallback)))
	if err != nil {
		return false, fmt.Errorf("%s is %.40q, not true or false", key, v[key])
	}
	return on, nil
}

// addresses lets either address stand for the other where it can: a client can look topics up over HTTP.
func (s *Settings) addresses() error {
	if s.AdminURL == "" && strings.HasPrefix(s.ServiceURL, "http") {
		s.AdminURL = s.ServiceURL
	}
	if s.AdminURL == "" && s.ServiceURL != "" {
		return errors.New("the admin API's address is needed too: give --admin-url")
	}
	// Java's tools take a list of hosts, of which any will do.
	s.AdminURL, _, _ = strings.Cut(cmp.Or(s.AdminURL, DefaultAdminURL), ",")
	s.AdminURL = strings.TrimRight(s.AdminURL, "/")
	s.ServiceURL = strings.TrimRight(cmp.Or(s.ServiceURL, s.AdminURL), "/")
	if parsed, err := url.Parse(s.AdminURL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return fmt.Errorf("the admin address %.80q is not of the form http://HOST:PORT or https://HOST:PORT", s.AdminURL)
	}
	switch scheme, _, _ := strings.Cut(s.ServiceURL, "://"); scheme {
	case "pulsar", "pulsar+ssl", "http", "https":
		return nil
	}
	return fmt.Errorf("the broker's address %.80q is not of the form pulsar://HOST:PORT or pulsar+ssl://HOST:PORT", s.ServiceURL)
}
