// Package admin makes the calls to Pulsar's admin API that pulsaradmin lacks.
package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const callTimeout = 30 * time.Second

// Client calls one cluster's admin API.
type Client struct {
	URL  string       // such as http://localhost:8080
	HTTP *http.Client // nil means http.DefaultClient
}

// StatusError is a refusal by the broker.
type StatusError struct {
	Status int
	Reason string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Status, e.Reason) }

// IsInUse tells a deletion that clients prevent from the other refusals of its status, which pass.
func (e *StatusError) IsInUse() bool {
	return e.Status == http.StatusPreconditionFailed && (strings.Contains(e.Reason, "active") || strings.Contains(e.Reason, "connected"))
}

// HasStatus reports whether err is a refusal with that HTTP status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Status == status
}

// TopicPath turns a topic's full name into its path under /admin/v2.
func TopicPath(topic string) string {
	domain, name, _ := strings.Cut(topic, "://")
	parts := strings.SplitN(name, "/", 3)
	parts[len(parts)-1] = url.QueryEscape(parts[len(parts)-1])
	return "/" + domain + "/" + strings.Join(parts, "/")
}

// subscriptionPath escapes the name twice, because the broker decodes it twice.
func subscriptionPath(topic, subscription string) string {
	return TopicPath(topic) + "/subscription/" + url.PathEscape(url.QueryEscape(subscription))
}

// Call sends a request under /admin/v2. The request's and the response's bodies are JSON, or nil.
func (c Client) Call(ctx context.Context, method, path string, body, response any) error {
	return c.call(ctx, method, "/admin/v2", path, body, response)
}

func (c Client) call(ctx context.Context, method, root, path string, body, response any) error {
	content, err := c.exchange(ctx, method, root, path, body)
	if err != nil || response == nil || len(content) == 0 {
		return err
	}
	return json.Unmarshal(content, response)
}

// exchange waits out a broker's limit on requests a second, which refuses a request before it has any effect.
func (c Client) exchange(ctx context.Context, method, root, path string, body any) (content []byte, err error) {
	const firstWait, longestWait = 50 * time.Millisecond, time.Second
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		if content, err = c.send(ctx, method, root, path, encoded); !HasStatus(err, http.StatusTooManyRequests) {
			return content, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(wait/2 + rand.N(wait)):
		}
	}
}

func (c Client) send(ctx context.Context, method, root, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+root+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %w", method, path, &StatusError{reply.StatusCode, fmt.Sprintf("%.300s", content)})
	}
	return content, err
}

// EnsureSubscription creates a subscription at the topic's first message, unless it exists.
func (c Client) EnsureSubscription(ctx context.Context, topic, subscription string, properties map[string]string) error {
	start := map[string]any{"ledgerId": -1, "entryId": -1, "properties": properties}
	if err := c.Call(ctx, http.MethodPut, subscriptionPath(topic, subscription), start, nil); !HasStatus(err, http.StatusConflict) {
		return err
	}
	return nil
}

// SubscriptionProperties reads a subscription's properties. Name one partition:
// for a partitioned topic the broker merges the partitions' maps.
func (c Client) SubscriptionProperties(ctx context.Context, topic, subscription string) (map[string]string, error) {
	var properties map[string]string
	err := c.Call(ctx, http.MethodGet, subscriptionPath(topic, subscription)+"/properties", nil, &properties)
	return properties, err
}

// SetSubscriptionProperties replaces all of a subscription's properties.
func (c Client) SetSubscriptionProperties(ctx context.Context, topic, subscription string, properties map[string]string) error {
	return c.Call(ctx, http.MethodPut, subscriptionPath(topic, subscription)+"/properties", properties, nil)
}
