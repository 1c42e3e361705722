package clientconf

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

const pluginPackage = "org.apache.pulsar.client.impl.auth."

// authenticate reads a plugin's parameters as the Java class does. Its errors never quote them.
func (s *Settings) authenticate(plugin, params string) error {
	switch name := strings.TrimPrefix(plugin, pluginPackage); name {
	case "", "AuthenticationDisabled":
		if name == "" && params != "" {
			return errors.New("--auth-params needs --auth-plugin")
		}
	case "AuthenticationToken", "token":
		if s.Token+s.TokenFile != "" {
			return errors.New("give a token with --token, --token-file or --auth-params, and only one of them")
		}
		s.Token, s.TokenFile = access.TokenOf(params)
		if s.Token+s.TokenFile == "" {
			return errors.New("the token plugin needs --auth-params token:TOKEN or file:PATH")
		}
	case "AuthenticationTls", "tls":
		if pairs := access.PairsOf(params); params != "" {
			s.CertFile, s.KeyFile = pairs["tlsCertFile"], pairs["tlsKeyFile"]
		}
		if s.CertFile == "" || s.KeyFile == "" {
			return errors.New("the TLS plugin needs --auth-params tlsCertFile:PATH,tlsKeyFile:PATH")
		}
	case "oauth2.AuthenticationOAuth2", "oauth2":
		var err error
		if s.OAuth2, err = access.OAuth2Of(params); err != nil {
			return fmt.Errorf("the OAuth 2 plugin needs --auth-params with %w", err)
		}
	default:
		return fmt.Errorf("the authentication plugin %.100q is not supported: use a token, OAuth 2 or a TLS certificate", plugin)
	}
	if s.Token != "" && s.TokenFile != "" {
		return errors.New("give --token or --token-file, not both")
	}
	if (s.CertFile == "") != (s.KeyFile == "") {
		return errors.New("--tls-cert-file and --tls-key-file go together")
	}
	return nil
}
