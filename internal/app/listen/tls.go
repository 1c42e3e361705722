package listen

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
)

// TLSFiles names the PEM files of a server that requires client certificates.
type TLSFiles struct{ Cert, Key, ClientCA string }

func (f TLSFiles) isSet() bool { return f != TLSFiles{} }

// tlsContent is what the files hold.
type tlsContent struct{ cert, key, clientCA string }

func (f TLSFiles) read() (tlsContent, error) {
	cert, certErr := os.ReadFile(f.Cert)
	key, keyErr := os.ReadFile(f.Key)
	clientCA, clientCAErr := os.ReadFile(f.ClientCA)
	return tlsContent{string(cert), string(key), string(clientCA)}, errors.Join(certErr, keyErr, clientCAErr)
}

func (f TLSFiles) parse(content tlsContent) (*tls.Config, error) {
	certificate, err := tls.X509KeyPair([]byte(content.cert), []byte(content.key))
	if err != nil {
		return nil, fmt.Errorf("--tls-cert %q and --tls-key %q: %w", f.Cert, f.Key, err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM([]byte(content.clientCA)) {
		return nil, fmt.Errorf("--tls-client-ca %q holds no PEM certificate", f.ClientCA)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS12,
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    authorities,
		NextProtos:   []string{"h2"},
		// Every connection is checked against the authorities of the moment.
		SessionTicketsDisabled: true,
	}, nil
}

// rotatingTLS reads the files at each handshake, which costs far more than the reading.
type rotatingTLS struct {
	files TLSFiles
	log   *slog.Logger

	mutex  sync.Mutex
	seen   tlsContent // good or bad, so that each change is logged once
	config *tls.Config
}

func newTLSConfig(files TLSFiles, log *slog.Logger) (*tls.Config, error) {
	if files.Cert == "" || files.Key == "" || files.ClientCA == "" {
		return nil, errors.New("TLS needs all of --tls-cert, --tls-key and --tls-client-ca")
	}
	r := &rotatingTLS{files: files, log: log}
	var err error
	if r.seen, err = files.read(); err != nil {
		return nil, err
	}
	if r.config, err = files.parse(r.seen); err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: r.current}, nil
}

func (r *rotatingTLS) current(*tls.ClientHelloInfo) (*tls.Config, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	content, err := r.files.read()
	if content == r.seen {
		return r.config, nil
	}
	r.seen = content
	var config *tls.Config
	if err == nil {
		config, err = r.files.parse(content)
	}
	if err != nil {
		r.log.Error("the TLS files have changed and cannot be used, so the old ones stay", "error", err)
	} else {
		r.config = config
		r.log.Info("the TLS files have changed, and new connections use them")
	}
	return r.config, nil
}
