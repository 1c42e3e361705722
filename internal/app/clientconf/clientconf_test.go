package clientconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

func write(t *testing.T, path, content string) string {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestResolve(t *testing.T) {
	const (
		web, other, binary = "https://web.example:8443", "http://other.example", "pulsar+ssl://web.example:6651"
		tokenPlugin        = pluginPackage + "AuthenticationToken"
	)
	home := t.TempDir()
	write(t, filepath.Join(home, ".config/pulsar/config"), `
current-context: live
contexts: {test: {admin-service-url: "`+other+`"}, live: {admin-service-url: "`+web+`"}}
auth-info: {test: {token: wrong}, live: {token: kept, tls_trust_certs_file_path: ca.pem}}`)
	conf := Values{"HOME": home, "PULSAR_CLIENT_CONF": write(t, filepath.Join(home, "client.conf"), "\uFEFFwebServiceUrl = "+web+"/ \r\n# a note\r\n"+
		"brokerServiceUrl="+strings.ReplaceAll(binary, ":", `\:`)+"/\r\nauthPlugin="+tokenPlugin+"\r\nauthParams=token:${a}\r\n"+
		"tlsEnableHostnameVerification=False\r\ntlsTrustCertsFilePath=\r\nuseKeyStoreTls=false")}
	local := func(s Settings) Settings {
		s.AdminURL, s.ServiceURL, s.VerifyHostname = DefaultAdminURL, DefaultAdminURL, true
		return s
	}
	for _, c := range []struct {
		name       string
		flags, env Values
		want       Settings
	}{
		{"nothing set", nil, Values{"HOME": t.TempDir()}, local(Settings{})},
		{"client.conf", nil, conf, Settings{AdminURL: web, ServiceURL: binary, Token: "${a}"}},
		{"a flag moves both addresses", Values{AdminURL: other}, conf, Settings{AdminURL: other, ServiceURL: other, Token: "${a}"}},
		{"a token flag replaces the plugin", Values{TokenFile: "t"}, conf, Settings{AdminURL: web, ServiceURL: binary, TokenFile: "t"}},
		{"parameters for the stored plugin", Values{AuthParams: "file:///run/t"}, conf, Settings{AdminURL: web, ServiceURL: binary, TokenFile: "/run/t"}},
		{"the environment", nil, Values{"PULSAR_CLIENT_FROM_ENV": "true", AdminURL: web + ",b:1", AllowInsecure: "true"},
			Settings{AdminURL: web, ServiceURL: web, AllowInsecure: true, VerifyHostname: true}},
		{"only when asked for", nil, Values{AdminURL: web}, local(Settings{})},
		{"a context", nil, Values{"HOME": home}, Settings{AdminURL: web, ServiceURL: web, Token: "kept", TrustCerts: "ca.pem", VerifyHostname: true}},
		{"whose token goes to no other cluster", Values{ServiceURL: other}, Values{"HOME": home}, Settings{AdminURL: other, ServiceURL: other, VerifyHostname: true}},
		{"a bare token", Values{AuthPlugin: tokenPlugin, AuthParams: "a.b.c"}, nil, local(Settings{Token: "a.b.c"})},
		{"a token in JSON", Values{AuthPlugin: "token", AuthParams: `{"token": "a.b.c"}`}, nil, local(Settings{Token: "a.b.c"})},
		{"a certificate", Values{AuthPlugin: pluginPackage + "AuthenticationTls", AuthParams: "tlsCertFile:c, tlsKeyFile:k"}, nil, local(Settings{CertFile: "c", KeyFile: "k"})},
		{"one in JSON", Values{AuthPlugin: "tls", AuthParams: `{"tlsCertFile":"c","tlsKeyFile":"k"}`}, nil, local(Settings{CertFile: "c", KeyFile: "k"})},
	} {
		if got, err := Resolve(c.flags, func(key string) string { return c.env[key] }); err != nil || got != c.want {
			t.Errorf("%s: %v\n got %+v\nwant %+v", c.name, err, got, c.want)
		}
	}
}

func TestOAuth2(t *testing.T) {
	const params = `{"type": "client_credentials", "issuerUrl": "https://id.example", "audience": "urn:a", "scope": "x y", "privateKey": "file:///k.json"}`
	want := access.OAuth2{KeyFile: "file:///k.json", IssuerURL: "https://id.example", Audience: "urn:a", Scope: "x y"}
	home := t.TempDir()
	write(t, filepath.Join(home, ".config/pulsar/config"), `
current-context: live
contexts: {live: {}}
auth-info: {live: {key_file: "file:///k.json", issuer_endpoint: "https://id.example", audience: "urn:a", scope: x y}}`)
	conf := func(plugin, params string) Values {
		return Values{"PULSAR_CLIENT_CONF": write(t, filepath.Join(t.TempDir(), "client.conf"), "authPlugin="+pluginPackage+plugin+"\nauthParams="+params)}
	}
	for _, c := range []struct {
		name       string
		flags, env Values
		want       access.Settings
	}{
		{"flags", Values{AuthPlugin: "oauth2", AuthParams: params}, nil, access.Settings{OAuth2: want}},
		{"client.conf", nil, conf("oauth2.AuthenticationOAuth2", params), access.Settings{OAuth2: want}},
		{"a context", nil, Values{"HOME": home}, access.Settings{OAuth2: want}},
		{"whose key serves no other cluster", Values{AdminURL: "http://other.example"}, Values{"HOME": home}, access.Settings{}},
		{"a token flag replaces it", Values{Token: "t"}, Values{"HOME": home}, access.Settings{Token: "t"}},
		{"it replaces a stored token", Values{AuthPlugin: "oauth2", AuthParams: params}, conf("AuthenticationToken", "t"), access.Settings{OAuth2: want}},
		{"the issuer's authority, beside a setting that is no text", Values{AuthPlugin: "oauth2", AuthParams: `{"readTimeout": 5, "privateKey": "k", "trustCertsFilePath": "ca"}`}, nil,
			access.Settings{OAuth2: access.OAuth2{KeyFile: "k", TrustFile: "ca"}}},
	} {
		if got, err := Resolve(c.flags, func(key string) string { return c.env[key] }); err != nil || got.Credentials() != c.want {
			t.Errorf("%s: %v\n got %+v\nwant %+v", c.name, err, got.Credentials(), c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	fromEnv := func(key, value string) Values { return Values{"PULSAR_CLIENT_FROM_ENV": "true", key: value} }
	home := t.TempDir()
	write(t, filepath.Join(home, ".config/pulsar/config"), "current-context: gone\nauth-info: {gone: {token: secret}}")
	for want, c := range map[string]struct{ flags, env Values }{
		"no such context":     {env: Values{"HOME": home}},
		"absent.conf":         {env: Values{"PULSAR_CLIENT_CONF": "absent.conf"}},
		"not true or false":   {env: fromEnv(AllowInsecure, "yes")},
		"no Java key store":   {env: fromEnv(useKeyStore, "true")},
		"give --admin-url":    {flags: Values{ServiceURL: "pulsar://a.example:6650"}},
		"http://HOST:PORT":    {flags: Values{AdminURL: "pulsar://a.example:6650"}},
		"pulsar://HOST:PORT":  {flags: Values{AdminURL: "http://a.example", ServiceURL: "a.example:6650"}},
		"not both":            {flags: Values{Token: "secret", TokenFile: "f"}},
		"only one of them":    {flags: Values{Token: "secret", AuthPlugin: "token", AuthParams: "secret"}},
		"needs --auth-plugin": {flags: Values{AuthParams: "secret"}},
		"token:TOKEN":         {flags: Values{AuthPlugin: "token", AuthParams: `{"secret`}},
		"tlsKeyFile:PATH":     {flags: Values{AuthPlugin: "tls", AuthParams: "tlsCertFile:secret"}},
		"client credentials":  {flags: Values{AuthPlugin: "oauth2", AuthParams: `{"type": "device_code", "privateKey": "secret"}`}},
		`"privateKey"`:        {flags: Values{AuthPlugin: "oauth2", AuthParams: `{"client_secret": "secret"}`}},
		"go together":         {flags: Values{CertFile: "c"}},
		"not supported":       {flags: Values{AuthPlugin: pluginPackage + "AuthenticationSasl", AuthParams: "secret"}},
	} {
		_, err := Resolve(c.flags, func(key string) string { return c.env[key] })
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want an error with %q and no secret", err, want)
		}
	}
}
