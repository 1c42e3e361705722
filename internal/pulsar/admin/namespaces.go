package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// NamespaceProperty gives "" for a key that is not set. Like the next, it takes an admin of the tenant.
func (c Client) NamespaceProperty(ctx context.Context, namespace, key string) (string, error) {
	var properties map[string]string
	err := c.Call(ctx, http.MethodGet, "/namespaces/"+namespace+"/properties", nil, &properties)
	return properties[key], err
}

// SetNamespaceProperty keeps the namespace's other properties. An empty value removes the key.
func (c Client) SetNamespaceProperty(ctx context.Context, namespace, key, value string) error {
	if value == "" {
		return c.Call(ctx, http.MethodDelete, "/namespaces/"+namespace+"/property/"+url.PathEscape(key), nil, nil)
	}
	return c.Call(ctx, http.MethodPut, "/namespaces/"+namespace+"/properties", map[string]string{key: value}, nil)
}

// ReplicationClusters lists in order the clusters that have a namespace.
func (c Client) ReplicationClusters(ctx context.Context, namespace string) ([]string, error) {
	return c.list(ctx, "/namespaces/"+namespace+"/replication")
}

// Peer gives a client of another cluster, with the same credentials, and with TLS if this one has it. It takes a superuser.
func (c Client) Peer(ctx context.Context, cluster string) (Client, error) {
	var addresses struct{ ServiceURL, ServiceURLTLS string }
	err := c.Call(ctx, http.MethodGet, "/clusters/"+url.PathEscape(cluster), nil, &addresses)
	address := addresses.ServiceURLTLS
	if !strings.HasPrefix(c.URL, "https:") {
		address = cmp.Or(addresses.ServiceURL, address)
	}
	if address, _, _ = strings.Cut(address, ","); err == nil && address == "" {
		err = errors.New("it lists no web address with TLS")
	}
	return Client{URL: address, HTTP: c.HTTP}, err
}
