package clientconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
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
		s.Token, s.TokenFile = tokenOf(params)
		if s.Token+s.TokenFile == "" {
			return errors.New("the token plugin needs --auth-params token:TOKEN or file:PATH")
		}
	case "AuthenticationTls", "tls":
		if pairs := pairsOf(params); params != "" {
			s.CertFile, s.KeyFile = pairs["tlsCertFile"], pairs["tlsKeyFile"]
		}
		if s.CertFile == "" || s.KeyFile == "" {
			return errors.New("the TLS plugin needs --auth-params tlsCertFile:PATH,tlsKeyFile:PATH")
		}
	default:
		return fmt.Errorf("the authentication plugin %.100q is not supported: use a token or a TLS certificate. "+
			"With OAuth 2, give the access token to --token-file", plugin)
	}
	if s.Token != "" && s.TokenFile != "" {
		return errors.New("give --token or --token-file, not both")
	}
	if (s.CertFile == "") != (s.KeyFile == "") {
		return errors.New("--tls-cert-file and --tls-key-file go together")
	}
	return nil
}

func tokenOf(params string) (token, file string) {
	if strings.HasPrefix(params, "{") {
		pairs := pairsOf(params)
		return pairs["token"], pairs["file"]
	}
	if path, isFile := strings.CutPrefix(params, "file:"); isFile {
		return "", strings.TrimPrefix(path, "//")
	}
	return strings.TrimPrefix(params, "token:"), ""
}

// pairsOf reads a JSON object, or KEY:VALUE,KEY:VALUE.
func pairsOf(params string) map[string]string {
	pairs := map[string]string{}
	if json.Unmarshal([]byte(params), &pairs) != nil {
		for pair := range strings.SplitSeq(params, ",") {
			key, value, _ := strings.Cut(pair, ":")
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}
