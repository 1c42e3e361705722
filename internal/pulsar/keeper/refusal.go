package keeper

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// RefusedError says that a topic will take no message until an operator acts.
type RefusedError struct {
	topic, reason string
	cause         error
}

func (e *RefusedError) Error() string { return fmt.Sprintf("%s %s (%v)", e.topic, e.reason, e.cause) }
func (e *RefusedError) Unwrap() error { return e.cause }

const isMissingReason = "does not exist, and is not created automatically: check its namespace, and create it with pulsar-admin topics create"

// TryProducer opens one and closes it. It gives a [*RefusedError] or nil, since any other failure may pass,
// or concern only a producer with no schema and no encryption.
func TryProducer(ctx context.Context, library pulsar.Client, topic string) error {
	producer, err := wait.Call(ctx, func() (pulsar.Producer, error) {
		return library.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	}, pulsar.Producer.Close)
	if err == nil {
		producer.Close()
	}
	if refusal, isRefused := errors.AsType[*RefusedError](refusalOr(topic, err)); isRefused {
		return refusal
	}
	return nil
}

// Lacks reports whether a topic is known to be missing, on a broker that would not create it.
func Lacks(ctx context.Context, library pulsar.Client, topic string) bool {
	_, err := wait.Call(ctx, func() ([]string, error) { return library.TopicPartitions(topic) }, nil)
	return lacksTopic(err)
}

// refusalOr returns err itself if that may pass.
func refusalOr(topic string, err error) error {
	switch {
	case errors.As(err, new(*RefusedError)):
	case lacksTopic(err):
		return &RefusedError{topic, isMissingReason, err}
	case isForbidden(err):
		return &RefusedError{topic, "is closed to this role: grant it the permission to produce there, and on a dead-letter topic to consume too", err}
	case mentions(err, "SubscriptionNotFound"):
		return &RefusedError{topic, "lacks its subscription, which is not created automatically: create it with pulsar-admin topics create-subscription", err}
	}
	return err
}

// The library gives a broker's refusal only as text, which is "Code: " and the status if it looks topics up over HTTP.
func lacksTopic(err error) bool {
	return admin.HasStatus(err, http.StatusNotFound) || mentions(err, "cannot be auto-created") || mentions(err, "TopicNotFound") || mentions(err, "Code: 404")
}

func isForbidden(err error) bool {
	return admin.HasStatus(err, http.StatusUnauthorized) || admin.HasStatus(err, http.StatusForbidden) || mentions(err, "AuthorizationError") || mentions(err, "Code: 403")
}

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }
