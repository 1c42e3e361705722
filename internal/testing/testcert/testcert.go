// Package testcert writes short-lived certificates for tests of TLS on loopback.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Files names PEM files. The keys are P-256, in unencrypted PKCS #8, which Java reads too.
type Files struct {
	CA                    string // signed both certificates
	ServerCert, ServerKey string // for 127.0.0.1, ::1 and localhost
	ClientCert, ClientKey string
}

// Write makes a new authority and its two certificates, in place of any that it wrote to the folder before.
func Write(folder string) (Files, error) {
	in := func(name string) string { return filepath.Join(folder, name) }
	files := Files{in("ca.pem"), in("server.pem"), in("server.key"), in("client.pem"), in("client.key")}
	authority, err := issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "filterd test CA"}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	})
	if err != nil {
		return Files{}, err
	}
	server, serverErr := issue(authority, &x509.Certificate{
		Subject: pkix.Name{CommonName: "daemon"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	})
	client, clientErr := issue(authority, &x509.Certificate{
		Subject: pkix.Name{CommonName: "broker"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err := errors.Join(serverErr, clientErr); err != nil {
		return Files{}, err
	}
	return files, errors.Join(
		authority.writeCertificate(files.CA),
		server.writeCertificate(files.ServerCert), server.writeKey(files.ServerKey),
		client.writeCertificate(files.ClientCert), client.writeKey(files.ClientKey),
	)
}

// ClientConfig trusts the authority, and presents the client's certificate.
func (f Files) ClientConfig() (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(f.ClientCert, f.ClientKey)
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(f.CA)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: roots, ServerName: "localhost"}, nil
}

type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue signs the certificate with its own key if there is no issuer.
func issue(issuer *identity, template *x509.Certificate) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if issuer == nil {
		issuer = &identity{template, key}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	return &identity{certificate, key}, err
}

func (i *identity) writeCertificate(path string) error {
	return writePEM(path, "CERTIFICATE", i.certificate.Raw)
}

func (i *identity) writeKey(path string) error {
	encoded, err := x509.MarshalPKCS8PrivateKey(i.key)
	if err != nil {
		return err
	}
	return writePEM(path, "PRIVATE KEY", encoded)
}

func writePEM(path, kind string, encoded []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: encoded}), 0o600)
}
