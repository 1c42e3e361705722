package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

// neverInStarlight is an ordinary selector in the default dialect, and can never be true in Starlight's.
const neverInStarlight = "NOT region = 'eu'"

func TestTheCommandsBehindAProxyToANewSecuredBroker(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	t.Cleanup(func() { settingsChanged = true })
	secured, err := cluster.RestartSecured(s.ctx, props{"filterdDialect": "starlight", "jmsProcessingMode": "full", "jmsProcessJMSExpiration": "true"})
	s.check(err)
	trust := access.TLS{TrustFile: secured.TrustFile}
	anonymous, err := access.Settings{TLS: trust}.Admin(secured.Admin.URL)
	s.check(err)
	proxy := s.webProxy(secured.Admin.URL, anonymous.HTTP.Transport)
	confOf := func(token string) string {
		return fmt.Sprintf("webServiceUrl=%s\nbrokerServiceUrl=%s\ntlsTrustCertsFilePath=%s\nauthPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken\nauthParams=token:%s",
			secured.Admin.URL, secured.ServiceURL, secured.TrustFile, token)
	}
	superuser, user := confOf(secured.SuperuserToken), confOf(secured.UserToken)

	// The plugin has been offered no entry, and the topic has none to offer.
	s.says(s.alike(superuser, proxy, 2, "sub", "create", s.topic, "never", neverInStarlight), "the selector would drop every message")
	s.says(s.alike(user, proxy, 2, "sub", "create", s.topic, "never", neverInStarlight), "in the starlight dialect", "--dialect")
	s.filterdWith(user, 0, "sub", "create", s.topic, "sub", "total > 100", "--admin-url", proxy)
	s.filterdWith(user, 0, "sub", "create", s.topic, "stated", neverInStarlight, "--dialect", "default", "--admin-url", proxy)
	s.says(s.alike(superuser, proxy, 0, "doctor", s.topic), "ok plugin", "ok daemon") // it started as the topic was loaded
	s.says(s.alike(user, proxy, 1, "audit", s.topic), "subscription sub (now in the broker's dialect, which is not known)")

	options, err := access.Settings{Token: secured.UserToken, TLS: trust}.ClientOptions(secured.ServiceURL)
	s.check(err)
	options.Logger = log.DefaultNopLogger()
	client, err := pulsar.NewClient(options)
	s.check(err)
	defer client.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: s.topic, DisableBatching: true})
	s.check(err)
	text, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Properties: props{"total": "250"}}) // a number only by default
	s.check(err)
	s.send(producer, props{"total": "250", "total_jsmtype": "int", "JMSExpiration": "1", "JMSExpiration_jsmtype": "long"})

	for _, conf := range []string{user, superuser} {
		trial := s.alike(conf, proxy, 0, "try", s.topic, "-s", "sub", "--samples=0")
		s.says(trial, "in the starlight dialect", "missed 1 ", "expired 1 ")
		if strings.Contains(trial.text, "settings") {
			t.Error("try doubts the settings")
		}
		s.says(s.alike(conf, proxy, 0, "why", s.topic, "-s", "sub", text.String()), "in the starlight dialect drop")
		s.says(s.alike(conf, proxy, 2, "sub", "set", s.topic, "sub", neverInStarlight), "the selector would drop every message")
		s.says(s.alike(conf, proxy, 2, "sub", "create", s.topic, "never", neverInStarlight), "the selector would drop every message")
		s.says(s.alike(conf, proxy, 1, "audit", s.topic), "subscription sub (now in the starlight dialect)")
		s.says(s.alike(conf, proxy, 0, "sub", "list", s.topic), "total > 100")
		s.says(s.alike(conf, proxy, 0, "model", "sample", s.topic, "total", "--csv"), "2 rows")
		s.says(s.alike(conf, proxy, 0, "doctor", s.topic, "--wait=1m"), "ok daemon", "ok selectors 2 filtered")
	}
}
