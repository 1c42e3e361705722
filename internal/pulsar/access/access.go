// Package access turns one set of token and TLS settings into both a binary and an admin connection to Pulsar.
package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// Settings says who is calling, and whom to trust. The zero value is anonymous, and trusts the system's authorities.
type Settings struct {
	Token     string
	TokenFile string // read at each use, so that it can be renewed
	OAuth2    OAuth2
	TLS       TLS
}

// TLS names PEM files. It applies to pulsar+ssl:// and https:// addresses.
type TLS struct {
	TrustFile         string
	CertFile, KeyFile string // read at each handshake; without a token they also authenticate
	AllowInsecure     bool   // accept any certificate
	SkipHostnameCheck bool
}

// Admin returns a client for the web address.
func (s Settings) Admin(address string) (admin.Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return admin.Client{}, fmt.Errorf("%.80q is not a web address such as http://localhost:8080", address)
	}
	config, token, err := s.check()
	if err != nil {
		return admin.Client{}, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, MaxIdleConnsPerHost: idleConnections}
	return admin.Client{URL: address, HTTP: &http.Client{Transport: &bearer{transport, token, parsed.Scheme == "https"}}}, nil
}

// idleConnections spares a handshake for each partition that fetches its selector.
const idleConnections = 16

// ClientOptions returns the library's options for the binary address.
func (s Settings) ClientOptions(address string) (pulsar.ClientOptions, error) {
	config, token, err := s.check()
	options := pulsar.ClientOptions{
		URL: address, TLSConfig: config,
		// The library's lookup over HTTP reads these instead.
		TLSTrustCertsFilePath: s.TLS.TrustFile, TLSCertificateFile: s.TLS.CertFile, TLSKeyFilePath: s.TLS.KeyFile,
		TLSAllowInsecureConnection: s.TLS.AllowInsecure, TLSValidateHostname: !s.TLS.SkipHostnameCheck,
	}
	switch {
	case token != nil:
		options.Authentication = pulsar.NewAuthenticationTokenFromSupplier(token)
	case s.TLS.CertFile != "":
		options.Authentication = pulsar.NewAuthenticationTLS(s.TLS.CertFile, s.TLS.KeyFile)
	}
	return options, err
}

// check also gives the source of tokens, or nil if there is none.
func (s Settings) check() (config *tls.Config, token func() (string, error), err error) {
	switch hasToken := s.Token+s.TokenFile != ""; {
	case s.Token != "" && s.TokenFile != "":
		err = errors.New("give a token or a token file, not both")
	case hasToken && s.OAuth2 != OAuth2{}:
		err = errors.New("give a token or OAuth 2 credentials, not both")
	case hasToken:
		token = s.token
		_, err = token()
	case s.OAuth2 != OAuth2{}:
		token, err = s.OAuth2.source()
	}
	if err == nil {
		config, err = s.TLS.Config()
	}
	return config, token, err
}

func (s Settings) token() (string, error) {
	token := s.Token
	if s.TokenFile != "" {
		content, err := os.ReadFile(s.TokenFile)
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			failure.Path = Redact(failure.Path)
		}
		if err != nil {
			return "", fmt.Errorf("read the token: %w", err)
		}
		token = strings.TrimPrefix(string(content), "\ufeff")
	}
	if token = strings.TrimSpace(token); token == "" || strings.ContainsAny(token, "\r\n\x00") {
		return "", errors.New("the token is not one line of text")
	}
	return token, nil
}

// Config reads the files.
func (t TLS) Config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.AllowInsecure || t.SkipHostnameCheck}
	if t.TrustFile != "" {
		content, err := os.ReadFile(t.TrustFile)
		if err != nil {
			return nil, fmt.Errorf("read the trusted certificates: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.TrustFile)
		}
	}
	if t.SkipHostnameCheck && !t.AllowInsecure {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("a client certificate needs both its file and its key's")
	}
	if t.CertFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// bearer signs each hop, since a broker redirects to a topic's owner and net/http would drop the header there.
type bearer struct {
	*http.Transport
	token     func() (string, error) // or nil
	encrypted bool
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.token == nil {
		return b.Transport.RoundTrip(request)
	}
	if b.encrypted && request.URL.Scheme != "https" {
		return nil, errors.New("the broker redirects to an address without TLS, where the token is not sent")
	}
	token, err := b.token()
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return b.Transport.RoundTrip(request)
}
