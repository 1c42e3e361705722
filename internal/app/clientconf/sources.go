package clientconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/javaprops"
)

// ambient reads the first source that applies, in pulsarctl's order.
func ambient(flags Values, getenv func(string) string) (Values, error) {
	switch path := getenv("PULSAR_CLIENT_CONF"); {
	case path != "":
		values, err := readClientConf(path)
		if err != nil {
			return nil, fmt.Errorf("PULSAR_CLIENT_CONF: %w", err)
		}
		return values, nil
	case getenv("PULSAR_CLIENT_FROM_ENV") == "true":
		return lookUp(getenv), nil
	case flags[AdminURL]+flags[ServiceURL] != "", getenv("HOME") == "":
		return Values{}, nil // a context's credentials are for its own cluster alone
	}
	return readContext(filepath.Join(getenv("HOME"), ".config", "pulsar", "config"))
}

func lookUp(get func(string) string) Values {
	values := Values{}
	for _, key := range []string{
		AdminURL, ServiceURL, AuthPlugin, AuthParams, TrustCerts, CertFile, KeyFile, AllowInsecure, VerifyHostname, useKeyStore,
	} {
		values[key] = strings.TrimSpace(get(key))
	}
	if values[AuthPlugin] == "" { // as in Java, where parameters without a plugin are never read
		delete(values, AuthParams)
	}
	return values
}

func readClientConf(path string) (Values, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries, err := javaprops.Parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file := map[string]string{}
	for _, entry := range entries {
		file[entry.Key] = entry.Value
	}
	values := lookUp(func(key string) string { return file[key] })
	values[AdminURL] = cmp.Or(values[AdminURL], strings.TrimSpace(file["serviceUrl"])) // its older name
	return values, nil
}

func readContext(path string) (Values, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Values{}, nil
	} else if err != nil {
		return nil, err
	}
	var file struct {
		Current  string `yaml:"current-context"`
		Contexts map[string]struct {
			AdminURL string `yaml:"admin-service-url"`
		} `yaml:"contexts"`
		Credentials map[string]struct {
			TrustCerts    string `yaml:"tls_trust_certs_file_path"`
			AllowInsecure bool   `yaml:"tls_allow_insecure_connection"`
			Token         string `yaml:"token"`
			TokenFile     string `yaml:"tokenFile"`
			OAuth2Key     string `yaml:"key_file"`
			Issuer        string `yaml:"issuer_endpoint"`
			Audience      string `yaml:"audience"`
			Scope         string `yaml:"scope"`
		} `yaml:"auth-info"`
	}
	if err := yaml.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if _, exists := file.Contexts[file.Current]; !exists && file.Current != "" { // or the command would go to the default cluster
		return nil, fmt.Errorf("%s: current-context is %.80q, and there is no such context", path, file.Current)
	}
	credentials := file.Credentials[file.Current]
	values := Values{
		AdminURL: file.Contexts[file.Current].AdminURL, Token: credentials.Token, TokenFile: credentials.TokenFile,
		TrustCerts: credentials.TrustCerts, AllowInsecure: strconv.FormatBool(credentials.AllowInsecure),
	}
	if credentials.OAuth2Key != "" {
		params, _ := json.Marshal(map[string]string{ // strings cannot fail
			"privateKey": credentials.OAuth2Key, "issuerUrl": credentials.Issuer, "audience": credentials.Audience, "scope": credentials.Scope,
		})
		values[AuthPlugin], values[AuthParams] = "oauth2", string(params)
	}
	return values, nil
}
