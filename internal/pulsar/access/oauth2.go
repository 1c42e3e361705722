package access

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/oauth2"
	"github.com/apache/pulsar-client-go/oauth2/cache"
	xoauth2 "golang.org/x/oauth2"

	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// loginPatience bounds a call to the issuer, which the library does not.
const loginPatience = 15 * time.Second

// OAuth2 holds client credentials, as Java's AuthenticationOAuth2 takes them.
type OAuth2 struct {
	KeyFile   string // a path, or a file: or data: URL, of JSON with client_id and client_secret
	IssuerURL string // if empty, the key file's issuer_url
	Audience  string
	Scope     string // separated by blanks
	TrustFile string // PEM file with the issuer's authority, if the system does not trust that
}

// OAuth2Of reads the authParams of Java's OAuth 2 plugin. Its errors never quote them.
func OAuth2Of(params string) (OAuth2, error) {
	pairs := PairsOf(params)
	o := OAuth2{pairs["privateKey"], pairs["issuerUrl"], pairs["audience"], pairs["scope"], pairs["trustCertsFilePath"]}
	if kind := pairs["type"]; o.KeyFile == "" || kind != "" && kind != "client_credentials" {
		return o, errors.New(`client credentials, as in {"issuerUrl": "https://HOST", "audience": "NAME", "privateKey": "file:///PATH"}`)
	}
	return o, nil
}

// ErrLogin says that the issuer gave no token.
var ErrLogin = errors.New("log in with OAuth 2")

// source reads the files now, and logs in when a token is first wanted and shortly before each expires.
func (o OAuth2) source() (func() (string, error), error) {
	key := o.KeyFile
	if strings.HasPrefix(key, "file:") {
		_, key = TokenOf(key)
	}
	stored, err := oauth2.NewClientCredentialsProviderFromKeyFile(key).GetClientCredentials()
	switch _, isUnread := errors.AsType[*os.PathError](err); {
	case isUnread && !strings.Contains(key, "{"): // which would be the secret itself
		return nil, fmt.Errorf("read the OAuth 2 key file: %w", err)
	case err != nil || stored.ClientID == "" || stored.ClientSecret == "":
		return nil, errors.New("the OAuth 2 key must be a file of JSON with client_id and client_secret")
	case o.IssuerURL+stored.IssuerURL == "":
		return nil, errors.New("OAuth 2 needs the issuer's URL")
	}
	flow, err := oauth2.NewDefaultClientCredentialsFlow(oauth2.ClientCredentialsFlowOptions{
		KeyFile: key, IssuerURL: o.IssuerURL, AdditionalScopes: strings.Fields(o.Scope), TrustCertsFilePath: o.TrustFile,
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLogin, err)
	}
	tokens, err := cache.NewDefaultTokenCache(o.Audience, flow)
	return func() (string, error) {
		ctx, cancel := context.WithTimeout(context.Background(), loginPatience)
		defer cancel()
		token, err := wait.Call(ctx, tokens.Token, func(*xoauth2.Token) {})
		if err == nil && token.AccessToken == "" {
			err = errors.New("the issuer's answer has no access_token")
		}
		if err != nil {
			return "", fmt.Errorf("%w: %w", ErrLogin, err)
		}
		return token.AccessToken, nil
	}, err
}
