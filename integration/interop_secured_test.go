package integration

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

func checkClientOnASecuredBroker(t *testing.T, secured *harness.Secured) {
	t.Run("serves", func(t *testing.T) { checkCredentialsServeBothConnections(t, secured) })
	t.Run("renewal", func(t *testing.T) { checkATokenFileIsReadAgain(t, secured) })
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
