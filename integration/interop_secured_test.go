package integration

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

func checkClientOnASecuredBroker(t *testing.T, secured *harness.Secured) {
	t.Run("serves", func(t *testing.T) { checkCredentialsServeBothConnections(t, secured) })
	t.Run("renewal", func(t *testing.T) { checkATokenFileIsReadAgain(t, secured) })
	t.Run("refusals", func(t *testing.T) { checkRefusalsSayWhatToDo(t, secured) })
}

func userOf(secured *harness.Secured) client.Config {
	return client.Config{
		ServiceURL: secured.ServiceURL, AdminURL: secured.Admin.URL, UseServerSideFiltering: true,
		Token: secured.UserToken, TLS: client.TLS{TrustFile: secured.TrustFile},
	}
}

func (s *scene) tokenFile(token string) string {
	path := filepath.Join(s.TempDir(), "token")
	s.check(os.WriteFile(path, []byte(token+"\n"), 0o600))
	return path
}

// underAnotherName relays a port of the broker from a loopback address that its certificate does not name.
func (s *scene) underAnotherName(address string) string {
	parsed, err := url.Parse(address)
	s.check(err)
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		s.Skipf("this system has only one loopback address: %v", err)
	}
	s.Cleanup(func() { listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end may hang up
		to.Close()
	}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			if broker, err := net.Dial("tcp", parsed.Host); err == nil {
				go pipe(broker, caller)
				go pipe(caller, broker)
			}
		}
	}()
	return parsed.Scheme + "://" + listener.Addr().String()
}

func checkCredentialsServeBothConnections(t *testing.T, secured *harness.Secured) {
	const file = "authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken\nauthParams=%s\ntlsTrustCertsFilePath=%s\nwebServiceUrl=%s\nbrokerServiceUrl=%s"
	for name, change := range map[string]func(*scene, *client.Config){
		"a token":         func(*scene, *client.Config) {},
		"a token file":    func(s *scene, c *client.Config) { c.Token, c.TokenFile = "", s.tokenFile(c.Token) },
		"any certificate": func(_ *scene, c *client.Config) { c.TLS = client.TLS{AllowInsecure: true} },
		"any host name": func(s *scene, c *client.Config) {
			c.ServiceURL, c.AdminURL, c.TLS.SkipHostnameCheck = s.underAnotherName(c.ServiceURL), s.underAnotherName(c.AdminURL), true
		},
		"a properties file": func(s *scene, c *client.Config) {
			*c = s.configIn(file, "file://"+s.tokenFile(c.Token), c.TLS.TrustFile, c.AdminURL, c.ServiceURL)
		},
		"the web address alone": func(s *scene, c *client.Config) {
			*c = s.configIn(file, "token:"+c.Token, c.TLS.TrustFile, c.AdminURL, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, config := newScene(t), userOf(secured)
			change(s, &config)
			s.check(secured.Admin.EnsureSubscription(s.ctx, s.topic, "jms-queue", selecting(inEU)))
			session, queue := s.sessionOf(config), client.Queue(s.topic)
			consumer := s.consume(session, queue)
			// The batch arrives whole, so only the selector that the admin connection fetched can thin it.
			s.sendAll(s.batchingProducer(session, queue, 10), s.numberedTexts("us", "eu", "us", "eu"))
			s.same(s.take(consumer, 2), []int{1, 3})
		})
	}
}

func checkATokenFileIsReadAgain(t *testing.T, secured *harness.Secured) {
	s, config := newScene(t), userOf(secured)
	config.Token, config.TokenFile = "", s.tokenFile(secured.ForgedToken)
	session, queue := s.sessionOf(config), client.Queue(s.topic)
	if _, err := session.NewProducer(s.ctx, queue); err == nil {
		t.Fatal("a forged token was accepted")
	}
	s.check(os.WriteFile(config.TokenFile, []byte(secured.UserToken), 0o600))
	s.sendText(session, queue, nil)
	s.same(s.take(s.consume(session, queue), 1), []int{0})
}

func checkRefusalsSayWhatToDo(t *testing.T, secured *harness.Secured) {
	others, err := testcert.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		change func(*scene, *client.Config)
		remedy string
	}{
		"no token":            {func(_ *scene, c *client.Config) { c.Token = "" }, "Config.Token"},
		"a forged token":      {func(_ *scene, c *client.Config) { c.Token = secured.ForgedToken }, "Config.Token"},
		"no token, over HTTP": {func(_ *scene, c *client.Config) { c.Token, c.ServiceURL = "", c.AdminURL }, "Config.Token"},
		"no authority, over HTTP": {func(_ *scene, c *client.Config) {
			c.TLS.TrustFile, c.ServiceURL, c.OperationTimeout = "", c.AdminURL, 100*time.Millisecond // here the library tries until then
		}, "Config.TLS.TrustFile"},
		"no permission":     {func(_ *scene, c *client.Config) { c.Token = secured.StrangerToken }, "permission"},
		"no authority":      {func(_ *scene, c *client.Config) { c.TLS.TrustFile = "" }, "Config.TLS.TrustFile"},
		"another authority": {func(_ *scene, c *client.Config) { c.TLS = client.TLS{TrustFile: others.CA, SkipHostnameCheck: true} }, "Config.TLS.TrustFile"},
		"another host name": {func(s *scene, c *client.Config) {
			c.ServiceURL, c.AdminURL = s.underAnotherName(c.ServiceURL), s.underAnotherName(c.AdminURL)
		}, "host name"},
	} {
		t.Run(name, func(t *testing.T) {
			s, config := newScene(t), userOf(secured)
			c.change(s, &config)
			config.StartupTimeout = 3 * refusalPatience // as OperationTimeout is, so a refusal that is tried again outlasts the context
			session := s.sessionOf(config)
			ctx, cancel := context.WithTimeout(s.ctx, refusalPatience)
			defer cancel()
			var failures [4]error
			_, failures[0] = session.NewProducer(ctx, client.Queue(s.topic)) // which starts on the admin connection
			_, failures[1] = session.Subscribe(ctx, client.Queue(s.topic))
			_, failures[2] = session.NewProducer(ctx, client.Topic(s.topic)) // which needs only the binary one
			_, failures[3] = session.Subscribe(ctx, client.Topic(s.topic))
			for i, err := range failures {
				s.expectRemedy(i, err, c.remedy, config.Token)
			}
		})
	}

	t.Run("no admin rights", func(t *testing.T) {
		s, config := newScene(t), userOf(secured)
		connection, err := client.Connect(config)
		s.check(err)
		defer connection.Close()
		_, err = connection.NewTemporaryQueue(s.ctx)
		s.expectRemedy(0, err, "an admin of the tenant", config.Token)

		config.NoAdmin = true
		requestor, err := s.sessionOf(config).NewRequestor(s.ctx, client.Queue(s.topic))
		s.check(err)
		s.check(requestor.Close())
	})
}

const refusalPatience = 10 * time.Second

func (s *scene) expectRemedy(call int, err error, remedy, token string) {
	s.Helper()
	if err == nil || errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), remedy) || token != "" && strings.Contains(err.Error(), token) {
		s.Errorf("call %d should fail at once, name %s, and not quote the token: %v", call, remedy, err)
	}
}
