package main

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

// serveOnLoopback runs the command until the test ends, and gives the address that it logs.
func serveOnLoopback(t *testing.T, flags ...string) string {
	ctx, cancel := context.WithCancel(context.Background())
	log, logWriter := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		exited <- run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...), nil, io.Discard, logWriter)
		logWriter.Close()
	}()
	line, _ := bufio.NewReader(log).ReadString('\n')
	t.Cleanup(func() {
		cancel()
		rest, _ := io.ReadAll(log)
		if status := <-exited; status != 0 {
			t.Errorf("exit %d: %s", status, rest)
		}
	})
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
	if address == "" {
		t.Fatalf("the log starts with %q", line)
	}
	return address
}

func TestServeOverTLS(t *testing.T) {
	files, err := testcert.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	address := serveOnLoopback(t, "--tls-cert", files.ServerCert, "--tls-key", files.ServerKey, "--tls-client-ca", files.CA)
	config, err := files.ClientConfig()
	if err != nil {
		t.Fatal(err)
	}
	anonymous := config.Clone()
	anonymous.Certificates = nil
	for _, c := range []struct {
		name        string
		credentials credentials.TransportCredentials
		want        codes.Code
	}{
		{"a certificate", credentials.NewTLS(config), codes.OK},
		{"none", credentials.NewTLS(anonymous), codes.Unavailable},
		{"no TLS", insecure.NewCredentials(), codes.Unavailable},
	} {
		connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(c.credentials), grpc.WithNoProxy())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := grpc_health_v1.NewHealthClient(connection).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}); status.Code(err) != c.want {
			t.Errorf("%s gave %v, want %v", c.name, err, c.want)
		}
		connection.Close()
	}
}
