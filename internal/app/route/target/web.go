package target

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

// Lanes is how many messages may be under way to one HTTP endpoint or MQTT broker.
const Lanes = 16

// web posts to an endpoint. Its errors hold neither the URL nor the answer, either of which may have a secret in it.
type web struct {
	target *spec.Target
	client *http.Client
	pause  pause
}

func newWeb(t *spec.Target) (*web, error) {
	config, err := t.TLS.Config()
	if err != nil {
		return nil, err
	}
	return &web{target: t, client: &http.Client{
		Timeout:   patience,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, MaxIdleConnsPerHost: Lanes},
		// A redirect would turn the POST into a GET, or take the secrets elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (w *web) Close() { w.client.CloseIdleConnections() }

func (w *web) Send(ctx context.Context, parcels []*Parcel) (int, error) {
	if err := w.pause.await(ctx); err != nil {
		return 0, err
	}
	p, header, properties := parcels[0], http.Header{"Content-Type": {"application/octet-stream"}}, url.Values{}
	if p.IsJSON {
		header.Set("Content-Type", jsonType)
	}
	p.envelope(func(name, value string) { header.Set(name, escapeForURL(value)) })
	for name, value := range p.Properties {
		properties.Set(name, value)
	}
	if len(properties) > 0 { // in one header, since a header's name has no case
		header.Set("Pulsar-Properties", properties.Encode())
	}
	if err := w.post(ctx, p.Address, header, p.Headers, p.Payload); err != nil {
		return 0, err
	}
	return 1, nil
}

func (w *web) post(ctx context.Context, address string, header http.Header, values []string, body []byte) error {
	request, err := w.request(ctx, address, header, values, body)
	if err != nil {
		return unreachable(err)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return w.discreet(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be kept
	if response.StatusCode/100 == 2 {
		return nil
	}
	if busy := busyErrorOf(response); busy != nil {
		w.pause.extend(busy.Pause)
		return busy
	}
	err = errors.New(statusOf(response))
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong, http.StatusUnsupportedMediaType,
		http.StatusUnprocessableEntity, http.StatusRequestHeaderFieldsTooLarge:
		return refused(err)
	}
	return err
}

func statusOf(response *http.Response) string {
	return fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// discreet gives the kind of a failure, since Go's own words quote the host and what the server sent.
// Why no connection came about is told in full where the address is no secret.
func (w *web) discreet(err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	isDial := network != nil && network.Op == "dial"
	told := errors.New(kindOf(err))
	if failure, ok := errors.AsType[*url.Error](err); ok && !w.target.SecretAddress.IsSet() && (isDial || errors.As(err, new(*tls.CertificateVerificationError))) {
		told = failure.Err
	}
	if isDial {
		return unreachable(told)
	}
	return told
}

func kindOf(err error) string {
	timeout, _ := errors.AsType[net.Error](err)
	system, isSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "the host's name cannot be resolved"
	case timeout != nil && timeout.Timeout():
		return "no answer in time"
	case isSystem:
		return system.Error()
	case errors.As(err, new(x509.HostnameError)):
		return "the server's certificate is for another name"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the server's certificate is not trusted"
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)), strings.Contains(err.Error(), "tls: "):
		return "the TLS handshake failed"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the server hung up"
	case strings.Contains(err.Error(), "invalid header field"):
		return "a header has a character that HTTP does not allow"
	case strings.Contains(err.Error(), "malformed"):
		return "the answer is not valid HTTP"
	}
	return "the request failed"
}

func (w *web) request(ctx context.Context, address string, header http.Header, values []string, body []byte) (request *http.Request, err error) {
	t := w.target
	read := func(s spec.Secret) string {
		text, failure := s.Read()
		err = errors.Join(err, failure)
		return text
	}
	if t.SecretAddress.IsSet() {
		address = read(t.SecretAddress)
	}
	request, failure := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if failure != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.Join(err, errors.New("the address is no http:// or https:// URL"))
	}
	request.Header = header
	for i, field := range t.Headers {
		switch {
		case field.Secret.IsSet():
			header.Set(field.Name, read(field.Secret))
		case field.Value.IsFixed():
			header.Set(field.Name, field.Value.String())
		default:
			header.Set(field.Name, values[i])
		}
	}
	if t.Token.IsSet() {
		header.Set("Authorization", "Bearer "+read(t.Token))
	} else if t.Username != "" {
		request.SetBasicAuth(t.Username, read(t.Password))
	}
	return request, err
}
